PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE assessments (
    id INTEGER PRIMARY KEY, digest TEXT NOT NULL, model TEXT NOT NULL, at TEXT NOT NULL,
    result TEXT NOT NULL
);
INSERT INTO "assessments" VALUES(1,'c699303c476cd6af7fac002b7f532e0f24a061f66ed72ed6a554a3b996713d07','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"refer","urgency":"routine","grade":2,"label":"grade 2","probabilities":[0.0,0.0,1.0,0.0,0.0],"p_referable":0.9,"p_oedema":0.01,"p_other":0.01,"macula":true,"regions":[{"x":30,"y":30,"width":10,"height":10,"share":0.8}],"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(2,'6e692e4b8d1ae7f198caf8ddf3b3738a6c24db005c15dd430eb12d2c0ff52434','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(3,'48a0fb8a847adb24460ac344566f6b05f11fedc64b198493d4c72be1da7cda6d','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(4,'4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(5,'9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(6,'f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(7,'52b50ecfb60d518dfdcb251f72494e274e33fece421c94c17bb60902fd2c98a3','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(8,'edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(9,'00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(10,'3167a17ed2d0bb119b4d367d3c27e241800d2f7c7a0ac833ff1b7a15dc332720','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(11,'c6c25b94b980f81fe4b67127875f51a553112220bbae4dd871aa3d9297db6228','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(12,'a77b3f2dcc62ce19e5b5159b865ca17e513534f9f537178763bccf18ad10b0c6','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"refer","urgency":"urgent","grade":4,"label":"grade 4","probabilities":[0.0,0.0,0.0,0.0,1.0],"p_referable":0.9,"p_oedema":0.01,"p_other":0.01,"macula":true,"regions":[{"x":30,"y":30,"width":10,"height":10,"share":0.8}],"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(13,'460bdeacbf2c833ba7c97113252282e417764fbe9f54cd2ba33f2280e46c22af','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(14,'288c0508d67716ba7cb202608e70e2d0cbdd34a9810f927db250a3493f0afb87','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(15,'228798cf9d67b40ad1c6ffaea730fb22d6992f6f4598dc9ccbdae717f228fd48','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
INSERT INTO "assessments" VALUES(16,'859fd98d054e0a0f195305ca6dc41ad14750828d1f6c022a8bc6b6033a20ceb7','91acce609347','2027-01-04T16:17:48+00:00','{"status":"graded","decision":"no-refer","grade":0,"label":"grade 0","probabilities":[1.0,0.0,0.0,0.0,0.0],"p_referable":0.01,"p_oedema":0.01,"p_other":0.01,"macula":true,"frame":{"left":0,"top":0,"side":96,"width":96,"height":96}}');
CREATE TABLE cameras (camera TEXT PRIMARY KEY, inverts INTEGER) WITHOUT ROWID;
CREATE TABLE deliveries (
    visit TEXT NOT NULL, destination TEXT NOT NULL, revision INTEGER, delivered_at TEXT,
    held INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    -- The last document that it confirmed, the last that it may hold, and what is left of that.
    filed INTEGER NOT NULL DEFAULT 0, offered INTEGER NOT NULL DEFAULT 0, content BLOB,
    PRIMARY KEY (visit, destination)
);
CREATE TABLE documents (
    visit TEXT NOT NULL, number INTEGER NOT NULL, document TEXT NOT NULL,
    PRIMARY KEY (visit, number)
);
CREATE TABLE editions (
    visit TEXT NOT NULL, number INTEGER NOT NULL, content TEXT NOT NULL, status TEXT NOT NULL,
    at TEXT NOT NULL, PRIMARY KEY (visit, number)
) WITHOUT ROWID;
INSERT INTO "editions" VALUES('0ab8515561e7cfd1',1,'0b09d92ac11d4756','preliminary','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('23d062927e7675bd',1,'88b85b6857873530','final','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('25ff8a1171df4f12',1,'66ce5ed4536279e2','preliminary','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('43069fa3420295e6',1,'6b5fa73b5bbfad9a','preliminary','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('5d5a787e9a487ea8',1,'64be402d32147a9c','final','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('667ad166e02dbd1e',1,'3d5de2d84016474e','final','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('7350a0c26a2eed36',1,'6cab48e9fb7850a1','final','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('76d0601893f5faa4',1,'22ad78891e370005','final','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('91e17cb1c767bac1',1,'23f00dd06723a05c','final','2027-01-04T16:17:48+00:00');
INSERT INTO "editions" VALUES('e9ae0ff710b45f56',1,'49bc6230ca12a83c','final','2027-01-04T16:17:48+00:00');
CREATE TABLE expectations (
    id INTEGER PRIMARY KEY, who TEXT NOT NULL, at TEXT NOT NULL, expectation TEXT NOT NULL,
    -- The file's name while it may still arrive, and whether a later manifest took the row back.
    awaited TEXT, withdrawn INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "expectations" VALUES(1,'=p10','2027-01-04T16:17:48+00:00','{"identity":{"person":"p10"},"file":"","places":[]}',NULL,0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('secret','2ac9c5b00ea36d5cb3f6bd7338f7c3e6');
INSERT INTO "facts" VALUES('model','91acce609347');
CREATE TABLE identities (
    id INTEGER PRIMARY KEY, location INTEGER NOT NULL REFERENCES locations ON DELETE CASCADE,
    source TEXT NOT NULL, at TEXT NOT NULL, identity TEXT NOT NULL
);
INSERT INTO "identities" VALUES(1,1,'name','2027-01-04T16:17:48+00:00','{"person":"p1","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(2,2,'name','2027-01-04T16:17:48+00:00','{"person":"p1","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(3,3,'name','2027-01-04T16:17:48+00:00','{"person":"p2","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(4,4,'name','2027-01-04T16:17:48+00:00','{"person":"p2","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(5,5,'name','2027-01-04T16:17:48+00:00','{"person":"p3","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(6,6,'name','2027-01-04T16:17:48+00:00','{"person":"p3","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(7,7,'name','2027-01-04T16:17:48+00:00','{"person":"p4","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(8,8,'name','2027-01-04T16:17:48+00:00','{"person":"p5","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(9,9,'name','2027-01-04T16:17:48+00:00','{"person":"p5","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(10,10,'name','2027-01-04T16:17:48+00:00','{"person":"p6","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(11,11,'name','2027-01-04T16:17:48+00:00','{"person":"p6","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(12,12,'name','2027-01-04T16:17:48+00:00','{"person":"p7","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(13,13,'name','2027-01-04T16:17:48+00:00','{"person":"p7","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(14,14,'name','2027-01-04T16:17:48+00:00','{"person":"p8","scope":"/clinic/in","eye":"right"}');
INSERT INTO "identities" VALUES(15,15,'name','2027-01-04T16:17:48+00:00','{"person":"p8","scope":"/clinic/in","eye":"left"}');
INSERT INTO "identities" VALUES(16,16,'manifest','2027-01-04T16:17:48+00:00','{"person":"p9","eye":"right","listing":"f10505e5"}');
INSERT INTO "identities" VALUES(17,16,'name','2027-01-04T16:17:48+00:00','{}');
CREATE TABLE locations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL, path BLOB NOT NULL,
    stamp TEXT NOT NULL, written REAL NOT NULL, first_seen TEXT NOT NULL, gone INTEGER,
    retired TEXT NOT NULL DEFAULT '',
    -- Whether the next run should read it again, though it has not changed.
    retry INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "locations" VALUES(1,'c699303c476cd6af7fac002b7f532e0f24a061f66ed72ed6a554a3b996713d07',X'2F636C696E69632F696E2F70315F4F442E6A7067','820:1799079468205413518:1799079468205413518',1.79907946820541357994e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(2,'6e692e4b8d1ae7f198caf8ddf3b3738a6c24db005c15dd430eb12d2c0ff52434',X'2F636C696E69632F696E2F70315F4F532E6A7067','819:1799079468205677794:1799079468205677794',1.79907946820567774771e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(3,'48a0fb8a847adb24460ac344566f6b05f11fedc64b198493d4c72be1da7cda6d',X'2F636C696E69632F696E2F70325F4F442E6A7067','819:1799079468205914898:1799079468205914898',1.79907946820591497418e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(4,'4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549',X'2F636C696E69632F696E2F70325F4F532E6A7067','819:1799079468206149007:1799079468206149007',1.79907946820614910127e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(5,'9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a',X'2F636C696E69632F696E2F70335F4F442E6A7067','819:1799079468206359722:1799079468206359722',1.79907946820635986323e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(6,'f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6',X'2F636C696E69632F696E2F70335F4F532E6A7067','819:1799079468206559126:1799079468206559126',1.79907946820655918122e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(7,'52b50ecfb60d518dfdcb251f72494e274e33fece421c94c17bb60902fd2c98a3',X'2F636C696E69632F696E2F70345F4F442E6A7067','819:1799079468206762478:1799079468206762478',1.79907946820676255227e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(8,'edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8',X'2F636C696E69632F696E2F70355F4F442E6A7067','819:1799079468207029148:1799079468207029148',1.79907946820702934268e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(9,'00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a',X'2F636C696E69632F696E2F70355F4F532E6A7067','819:1799079468207226668:1799079468207226668',1.79907946820722651481e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(10,'3167a17ed2d0bb119b4d367d3c27e241800d2f7c7a0ac833ff1b7a15dc332720',X'2F636C696E69632F696E2F70365F4F442E6A7067','819:1799079468207428847:1799079468207428847',1.79907946820742893224e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(11,'c6c25b94b980f81fe4b67127875f51a553112220bbae4dd871aa3d9297db6228',X'2F636C696E69632F696E2F70365F4F532E6A7067','821:1799079468207667444:1799079468207667444',1.79907946820766735077e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(12,'a77b3f2dcc62ce19e5b5159b865ca17e513534f9f537178763bccf18ad10b0c6',X'2F636C696E69632F696E2F70375F4F442E6A7067','827:1799079468207861118:1799079468207861118',1.79907946820786094664e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(13,'460bdeacbf2c833ba7c97113252282e417764fbe9f54cd2ba33f2280e46c22af',X'2F636C696E69632F696E2F70375F4F532E6A7067','821:1799079468208066132:1799079468208066132',1.79907946820806598662e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(14,'288c0508d67716ba7cb202608e70e2d0cbdd34a9810f927db250a3493f0afb87',X'2F636C696E69632F696E2F70385F4F442E6A7067','821:1799079468208251520:1799079468208251520',1.79907946820825147627e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(15,'228798cf9d67b40ad1c6ffaea730fb22d6992f6f4598dc9ccbdae717f228fd48',X'2F636C696E69632F696E2F70385F4F532E6A7067','821:1799079468208438200:1799079468208438200',1.79907946820843815801e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
INSERT INTO "locations" VALUES(16,'859fd98d054e0a0f195305ca6dc41ad14750828d1f6c022a8bc6b6033a20ceb7',X'2F636C696E69632F696E2F782E6A7067','821:1799079468357045639:1799079468357045639',1.79907946835704565043e+09,'2027-01-04T16:17:48+00:00',NULL,'',0);
CREATE TABLE maps (
    assessment INTEGER PRIMARY KEY REFERENCES assessments ON DELETE CASCADE,
    side INTEGER NOT NULL, levels BLOB, oedema BLOB
);
CREATE TABLE marks (
    kind TEXT NOT NULL, subject TEXT NOT NULL, value TEXT NOT NULL, at TEXT NOT NULL,
    PRIMARY KEY (kind, subject, value)
) WITHOUT ROWID;
INSERT INTO "marks" VALUES('draft:ann','288c0508d67716ba7cb202608e70e2d0cbdd34a9810f927db250a3493f0afb87','{"oedema":false,"other":false,"note":"Scar"}','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','0ab8515561e7cfd1','0b09d92ac11d4756','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','23d062927e7675bd','88b85b6857873530','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','25ff8a1171df4f12','66ce5ed4536279e2','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','43069fa3420295e6','6b5fa73b5bbfad9a','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','5d5a787e9a487ea8','64be402d32147a9c','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','667ad166e02dbd1e','3d5de2d84016474e','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','7350a0c26a2eed36','6cab48e9fb7850a1','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','76d0601893f5faa4','22ad78891e370005','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','91e17cb1c767bac1','23f00dd06723a05c','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('exported fhir','e9ae0ff710b45f56','49bc6230ca12a83c','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('revealed','228798cf9d67b40ad1c6ffaea730fb22d6992f6f4598dc9ccbdae717f228fd48','ann','2027-01-04T16:17:48+00:00');
INSERT INTO "marks" VALUES('revealed','288c0508d67716ba7cb202608e70e2d0cbdd34a9810f927db250a3493f0afb87','ann','2027-01-04T16:17:48+00:00');
CREATE TABLE models (version TEXT PRIMARY KEY, settings TEXT NOT NULL);
INSERT INTO "models" VALUES('91acce609347','{"format":2,"name":"funduscope-dr","task":{"classes":["no apparent DR","mild NPDR","moderate NPDR","severe NPDR","proliferative DR"],"ordered":true,"referable":[2,3,4],"is_fundus":true},"architecture":{"name":"joined","options":{"backbone":"efficientnet_lite0.ra_in1k","backbone_scale":0.9,"finder":true,"second_opinion":true,"gated":true,"lesion_weight":0.6,"skip_rim":true,"findings":["oedema","other","side","macula"]},"normalisation":"local","size":640,"heads":["local","regional","context"],"map_kind":"evidence","parameters":3625508},"calibration":{"scale":1.2843982817909882,"bias":[0.3522616838228672,0.6421637644889989,0.28730245014583394,-0.03536317645361572,-1.2463647220040852],"cuts":[0.3,0.5,0.25,0.15]},"thresholds":{"clear":0.07815976160862964,"refer":0.21359584323638248,"sensitivity":0.795,"urgent":0.029426388324668522},"findings":{"oedema":{"scale":0.8506734289742777,"bias":-2.152509985699818,"possible":0.15344198585947977,"likely":0.5},"other":{"scale":0.9328732711586918,"bias":0.39924774615715874,"possible":0.3617649700615419,"likely":0.5},"side":{"scale":1.0133483548059863,"bias":-0.2706673424057589,"possible":0.5,"likely":0.5},"macula":{"scale":0.9175771212167793,"bias":-0.06221218350328503,"possible":0.5,"likely":0.5}},"evidence_floor":0.33544039726257363,"usual_distance":9.701135635375977,"site_novelty":1.0,"pretraining":"funduscope-dr (84af041d994c), from funduscope-dr (fc528424eee8), from first-stage (cb9099a9ba01), from a random start; with layers of funduscope-dr of release 0.1.0, from timm''s published weights; with layers of funduscope-dr (b0d7c13cb24d), from timm''s published weights; with layers of funduscope-finder (c0d3bf367914), from a random start; taught by a run of vit_base_patch14_reg4_dinov2.lvd142m","learned_from":[{"role":"trained","source":"deepdrid","class_counts":[540,140,234,214,72]},{"role":"trained","source":"idrid","class_counts":[133,18,126,68,46]},{"role":"calibrated","source":"deepdrid","class_counts":[174,46,92,68,20]},{"role":"calibrated","source":"odir","class_counts":[115,35,75,20,5]},{"role":"trained","source":"hrf","class_counts":[16,0,0,0,0]},{"role":"trained","source":"hygd","class_counts":[0,0,0,0,0]},{"role":"trained","source":"idrid","class_counts":[108,13,108,58,37]},{"role":"trained","source":"odir","class_counts":[3139,372,574,68,14]},{"role":"trained","source":"paraguay","class_counts":[187,4,80,284,202]},{"role":"trained","source":"rfmid","class_counts":[156,0,0,0,0]},{"role":"calibrated","source":"eyepacs","class_counts":[394,28,75,13,13]},{"role":"calibrated","source":"idrid","class_counts":[0,0,0,0,0]},{"role":"calibrated","source":"odir","class_counts":[323,70,130,23,5]},{"role":"calibrated","source":"rfmid","class_counts":[53,0,0,0,0]},{"role":"trained","source":"odir","class_counts":[3139,371,545,68,44]}]}');
CREATE TABLE neighbours (
    tag TEXT NOT NULL, suspect INTEGER NOT NULL, who TEXT NOT NULL, visit TEXT NOT NULL,
    written REAL NOT NULL, PRIMARY KEY (tag, suspect, who, visit, written)
) WITHOUT ROWID;
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p1','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p1',0,'=p1','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p2','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p2',0,'=p2','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p2',1,'=p2','',1.79907946820614910127e+09);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p3','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p3',0,'=p3','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p4','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p4',0,'=p4','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p5','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p5',0,'=p5','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p6','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p6',0,'=p6','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p7','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p7',0,'=p7','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p8','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p8',0,'=p8','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|*',0,'=p9','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p6',0,'=p9','',0.0);
INSERT INTO "neighbours" VALUES('/clinic/in|p9',0,'=p9','',0.0);
CREATE TABLE photographs (
    digest TEXT PRIMARY KEY, size INTEGER NOT NULL, header TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    -- The latest assessment, and its model.
    assessment INTEGER NOT NULL, model TEXT NOT NULL,
    -- After a migration: 1 until its file is read for a picture and a full header, 2 if not found.
    incomplete INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "photographs" VALUES('c699303c476cd6af7fac002b7f532e0f24a061f66ed72ed6a554a3b996713d07',820,'null',X'B9A770E1B27D67D0629F60B0072131C2A1EEEDD0DFA61011E15367F9A9DA5A1E6F0ED0BB3B1E1C9B806AB9A7D7FFB7DFACD899723F08355B44A29F8B79DFFB2D',1,'91acce609347',0);
INSERT INTO "photographs" VALUES('6e692e4b8d1ae7f198caf8ddf3b3738a6c24db005c15dd430eb12d2c0ff52434',819,'null',X'9413ADB401EE9F22657373632E16B278CFDAB281B7D0C538B1844516D279C9FF6E1AF0AE65BF257738F913B26D49EE19E8E65D1B2A668A11F5F0A1C2B82297D0',2,'91acce609347',0);
INSERT INTO "photographs" VALUES('48a0fb8a847adb24460ac344566f6b05f11fedc64b198493d4c72be1da7cda6d',819,'null',X'2E6BD7E437CF01DC8BDBAD5F382904C9DBA1E5F316BCA19B437BBDDCCA18321E03838B4BB1AE5D4EE3B6E845A013D9EB1B693BD1BC759673C3F3A1E10250DA97',3,'91acce609347',0);
INSERT INTO "photographs" VALUES('4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549',819,'null',X'27677E1E69C619EE75B0F3234F1621BCF3017B2A96FCCABBBDDBB93CFE5FE427C33D08A469AA401A0C82A3DBD9636F5BB6737DF6DAC11A3071D5B0ABCDC6CF6A',4,'91acce609347',0);
INSERT INTO "photographs" VALUES('9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a',819,'null',X'9E7F2D2E726B4A0561B5683665427D6E1F08DB0AAA73977476177728EC4491E304F1CB3FEAB8B3B71762BD45DB0678E830E675FAFC154DF9EFE7D07729337A18',5,'91acce609347',0);
INSERT INTO "photographs" VALUES('f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6',819,'null',X'DC245301BBA7FEC789ED4AC86AFFCBE0F915BEA922A649B3B74C11F6E44B66A2974290FE95276CFF40D7264EF3B49FEBE63C8277D4E184726DBA0C34DA4F5B80',6,'91acce609347',0);
INSERT INTO "photographs" VALUES('52b50ecfb60d518dfdcb251f72494e274e33fece421c94c17bb60902fd2c98a3',819,'null',X'6B5D55D11180E3C253E546D5545BED5E5F9DFB8E7F84F5FDA7148DB606DAFBE494572598E620314E79D0A79DFE9EA7A7C525EF738DE13A541CC338CCDDABBE88',7,'91acce609347',0);
INSERT INTO "photographs" VALUES('edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8',819,'null',X'C379D0775D32F346EAC21D1FCF9925B454D4F9B7FBB2CB6C5AEB93CFF9B249D8C0F8078D378122FF792EB200D4D5BBA0D6F60778ED289F6BF18E14A8AF43E71C',8,'91acce609347',0);
INSERT INTO "photographs" VALUES('00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a',819,'null',X'3158F2B34E06837C6BFDF5BA2B2B32517406BD3186B90452E0DA55C0F0985C5EC8B077147D6F9EDFA0D03857FAEDB0A6A7F143E154005BF4B6C7E0E4B8E95897',9,'91acce609347',0);
INSERT INTO "photographs" VALUES('3167a17ed2d0bb119b4d367d3c27e241800d2f7c7a0ac833ff1b7a15dc332720',819,'null',X'571A97CD93A793F62791A22474FE1C37770F5CB12DF9C5397FAF12CEB65101C7DE6170895F2F6E7A6FF3AA9E8C5E78FFC7C1D54F4B2A44BBAC3AFABABE96C369',10,'91acce609347',0);
INSERT INTO "photographs" VALUES('c6c25b94b980f81fe4b67127875f51a553112220bbae4dd871aa3d9297db6228',821,'null',X'A25C466A94992CEFC523D866CE26A1C1AC9CE968001153D7673258915D0599FC770A4B95F55F2AD73FB1402F8FF28E8A9A357B06E850C1C86377252AFB6A3C10',11,'91acce609347',0);
INSERT INTO "photographs" VALUES('a77b3f2dcc62ce19e5b5159b865ca17e513534f9f537178763bccf18ad10b0c6',827,'null',X'0DF0D1A74DCE40795A9A30C72234404BCDCB55F86AC3E29DF9517FE85301204BC14FA6F09E280DDD27A007DF118BA56DF978A92DB44044E9FC65CCB7143E4F3E',12,'91acce609347',0);
INSERT INTO "photographs" VALUES('460bdeacbf2c833ba7c97113252282e417764fbe9f54cd2ba33f2280e46c22af',821,'null',X'793314F2B41C0C148FE61A437440D398E413E96EE45790A5773DD96525CEDA6368CF25778758ED411A4F3D8C72AC5CB49D6CBC3D7BD839C9F9BAA0ED7628CC0F',13,'91acce609347',0);
INSERT INTO "photographs" VALUES('288c0508d67716ba7cb202608e70e2d0cbdd34a9810f927db250a3493f0afb87',821,'null',X'40561CED38690828604873E1A24E6BF25E28A6A74B2ADF5CCD3C0E7EA63A23547DFB330BC4CF15479AF5E2BA205431FC6064545FD4D26C5018F10822152DF329',14,'91acce609347',0);
INSERT INTO "photographs" VALUES('228798cf9d67b40ad1c6ffaea730fb22d6992f6f4598dc9ccbdae717f228fd48',821,'null',X'1182B2A9BAF0CAD005057749D2B28C49C99682E8D69A9667E991E7A0C9874678C87EF676C07F3ED2BFF787CFAEC83278B06AD0F2DDDDEE4387312BFFD109D92F',15,'91acce609347',0);
INSERT INTO "photographs" VALUES('859fd98d054e0a0f195305ca6dc41ad14750828d1f6c022a8bc6b6033a20ceb7',821,'null',X'7C46DC7B10A91DA8015BE0079BCCE18D36DD737E2A117D89358E00BF22E46C27024E60F6245BDFFA67CF8D533465D2FB4C1209E76631476570E9130B5FD17313',16,'91acce609347',0);
CREATE TABLE placements (
    location INTEGER PRIMARY KEY REFERENCES locations ON DELETE CASCADE,
    who TEXT NOT NULL, identity TEXT NOT NULL, status TEXT NOT NULL, problem TEXT NOT NULL,
    novelty REAL, camera TEXT NOT NULL, side_agrees INTEGER,
    visit TEXT, problems TEXT NOT NULL DEFAULT '', retired TEXT NOT NULL DEFAULT ''
);
INSERT INTO "placements" VALUES(1,'=p1','{"person":"p1","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'91e17cb1c767bac1','','');
INSERT INTO "placements" VALUES(2,'=p1','{"person":"p1","scope":"/clinic/in","eye":"left","source":"name"}','graded','',NULL,'96x96',NULL,'91e17cb1c767bac1','','');
INSERT INTO "placements" VALUES(3,'=p2','{"person":"p2","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'667ad166e02dbd1e','','');
INSERT INTO "placements" VALUES(4,'=p2','{"person":"p2","scope":"/clinic/in","eye":"left","source":"name"}','graded','',NULL,'96x96',NULL,'667ad166e02dbd1e','','');
INSERT INTO "placements" VALUES(5,'=p3','{"person":"p3","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'5d5a787e9a487ea8','','');
INSERT INTO "placements" VALUES(6,'=p3','{"person":"p3","scope":"/clinic/in","eye":"left","source":"name"}','graded','',NULL,'96x96',NULL,'5d5a787e9a487ea8','','');
INSERT INTO "placements" VALUES(7,'=p4','{"person":"p4","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'7350a0c26a2eed36','','');
INSERT INTO "placements" VALUES(8,'=p5','{"person":"p5","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'76d0601893f5faa4','','');
INSERT INTO "placements" VALUES(9,'=p5','{"person":"p5","scope":"/clinic/in","eye":"left","source":"name"}','graded','',NULL,'96x96',NULL,'76d0601893f5faa4','','');
INSERT INTO "placements" VALUES(10,'=p6','{"person":"p6","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'0ab8515561e7cfd1','','');
INSERT INTO "placements" VALUES(11,'=p9','{"person":"p9","scope":"reviewer:","eye":"left","source":"reviewer","eye_confirmed":true}','graded','',NULL,'96x96',NULL,'43069fa3420295e6','','');
INSERT INTO "placements" VALUES(12,'=p7','{"person":"p7","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'e9ae0ff710b45f56','','');
INSERT INTO "placements" VALUES(13,'=p7','{"person":"p7","scope":"/clinic/in","eye":"left","source":"name"}','graded','',NULL,'96x96',NULL,'e9ae0ff710b45f56','','');
INSERT INTO "placements" VALUES(14,'=p8','{"person":"p8","scope":"/clinic/in","eye":"right","source":"name"}','graded','',NULL,'96x96',NULL,'25ff8a1171df4f12','','');
INSERT INTO "placements" VALUES(15,'=p8','{"person":"p8","scope":"/clinic/in","eye":"left","source":"name"}','graded','',NULL,'96x96',NULL,'25ff8a1171df4f12','','');
INSERT INTO "placements" VALUES(16,'=p9','{"person":"p9","eye":"right","listing":"f10505e5","source":"manifest"}','graded','',NULL,'96x96',NULL,'43069fa3420295e6','','');
CREATE TABLE review_subjects (
    subject TEXT NOT NULL, review INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE,
    PRIMARY KEY (subject, review)
) WITHOUT ROWID;
INSERT INTO "review_subjects" VALUES('6e692e4b8d1ae7f198caf8ddf3b3738a6c24db005c15dd430eb12d2c0ff52434',1);
INSERT INTO "review_subjects" VALUES('c699303c476cd6af7fac002b7f532e0f24a061f66ed72ed6a554a3b996713d07',1);
INSERT INTO "review_subjects" VALUES('4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549',2);
INSERT INTO "review_subjects" VALUES('4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549',3);
INSERT INTO "review_subjects" VALUES('48a0fb8a847adb24460ac344566f6b05f11fedc64b198493d4c72be1da7cda6d',4);
INSERT INTO "review_subjects" VALUES('9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a',5);
INSERT INTO "review_subjects" VALUES('f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6',5);
INSERT INTO "review_subjects" VALUES('9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a',6);
INSERT INTO "review_subjects" VALUES('f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6',6);
INSERT INTO "review_subjects" VALUES('52b50ecfb60d518dfdcb251f72494e274e33fece421c94c17bb60902fd2c98a3',7);
INSERT INTO "review_subjects" VALUES('00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a',8);
INSERT INTO "review_subjects" VALUES('edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8',8);
INSERT INTO "review_subjects" VALUES('00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a',9);
INSERT INTO "review_subjects" VALUES('edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8',9);
INSERT INTO "review_subjects" VALUES('00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a',10);
INSERT INTO "review_subjects" VALUES('edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8',10);
INSERT INTO "review_subjects" VALUES('3167a17ed2d0bb119b4d367d3c27e241800d2f7c7a0ac833ff1b7a15dc332720',11);
INSERT INTO "review_subjects" VALUES('c6c25b94b980f81fe4b67127875f51a553112220bbae4dd871aa3d9297db6228',11);
INSERT INTO "review_subjects" VALUES('460bdeacbf2c833ba7c97113252282e417764fbe9f54cd2ba33f2280e46c22af',12);
INSERT INTO "review_subjects" VALUES('a77b3f2dcc62ce19e5b5159b865ca17e513534f9f537178763bccf18ad10b0c6',12);
INSERT INTO "review_subjects" VALUES('#11',14);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, visit TEXT NOT NULL, review TEXT NOT NULL
);
INSERT INTO "reviews" VALUES(1,'91e17cb1c767bac1','{"said":{"type":"visit","decision":"no-refer","urgency":null,"retake":null,"note":"Drusen"},"reviewer":"Quentin","subjects":["c699303c476cd6af7fac002b7f532e0f24a061f66ed72ed6a554a3b996713d07","6e692e4b8d1ae7f198caf8ddf3b3738a6c24db005c15dd430eb12d2c0ff52434"],"visit":"91e17cb1c767bac1","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(2,'667ad166e02dbd1e','{"said":{"type":"eye","grade":1,"oedema":true,"other":false,"note":"Exudates"},"reviewer":"Quentin","subjects":["4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549"],"visit":"667ad166e02dbd1e","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(3,'667ad166e02dbd1e','{"said":{"type":"eye","grade":1,"oedema":false,"other":true,"note":"A naevus"},"reviewer":"Quentin","subjects":["4b8e6a6cd4da5996bd8addcb7cd62e900492dff008134e16be11abd7c1465549"],"visit":"667ad166e02dbd1e","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(4,'667ad166e02dbd1e','{"said":{"type":"eye","grade":0,"oedema":false,"other":false,"note":""},"reviewer":"Quentin","subjects":["48a0fb8a847adb24460ac344566f6b05f11fedc64b198493d4c72be1da7cda6d"],"visit":"667ad166e02dbd1e","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(5,'5d5a787e9a487ea8','{"said":{"type":"eye","grade":0,"oedema":false,"other":false,"note":""},"reviewer":"Quentin","subjects":["9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a","f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6"],"visit":"5d5a787e9a487ea8","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(6,'5d5a787e9a487ea8','{"said":{"type":"visit","decision":null,"urgency":null,"retake":"left","note":""},"reviewer":"Quentin","subjects":["9395cc8fe5daf6fa3400465bd6b61f2a799d3950682a4dedb3ccbb0763a8366a","f6a12147a0d7f0d979846b61a8de09e5d876bf949fc8949329fd3f4f9e97d5a6"],"visit":"5d5a787e9a487ea8","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(7,'7350a0c26a2eed36','{"said":{"type":"visit","decision":"no-refer","urgency":null,"retake":null,"note":""},"reviewer":"Quentin","subjects":["52b50ecfb60d518dfdcb251f72494e274e33fece421c94c17bb60902fd2c98a3"],"visit":"7350a0c26a2eed36","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(8,'76d0601893f5faa4','{"said":{"type":"eye","grade":3,"oedema":false,"other":false,"note":""},"reviewer":"Quentin","subjects":["edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8","00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a"],"visit":"76d0601893f5faa4","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(9,'76d0601893f5faa4','{"said":{"type":"eye","grade":0,"oedema":false,"other":false,"note":""},"reviewer":"Quentin","subjects":["edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8","00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a"],"visit":"76d0601893f5faa4","stage":"second","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(10,'76d0601893f5faa4','{"said":{"type":"eye","grade":1,"oedema":false,"other":false,"note":""},"reviewer":"Quentin","subjects":["edc19e3e32b2ba73d0f3ee85bfca7a43009a3106dab2c25ef724d485004ff9c8","00a2c8046859e85d4ef168d3c4a643cf2e6e3c4f8baa08c802866050dbaed30a"],"visit":"76d0601893f5faa4","stage":"arbitration","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(11,'0ab8515561e7cfd1','{"said":{"type":"visit","decision":"refer","urgency":"urgent","retake":null,"note":""},"reviewer":"Quentin","subjects":["3167a17ed2d0bb119b4d367d3c27e241800d2f7c7a0ac833ff1b7a15dc332720","c6c25b94b980f81fe4b67127875f51a553112220bbae4dd871aa3d9297db6228"],"visit":"0ab8515561e7cfd1","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(12,'e9ae0ff710b45f56','{"said":{"type":"eye","grade":0,"oedema":false,"other":false,"note":""},"reviewer":"Quentin","subjects":["a77b3f2dcc62ce19e5b5159b865ca17e513534f9f537178763bccf18ad10b0c6","460bdeacbf2c833ba7c97113252282e417764fbe9f54cd2ba33f2280e46c22af"],"visit":"e9ae0ff710b45f56","stage":"first","blind":true,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(13,'23d062927e7675bd','{"said":{"type":"visit","decision":"refer","urgency":"soon","retake":null,"note":""},"reviewer":"Quentin","subjects":[],"visit":"23d062927e7675bd","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
INSERT INTO "reviews" VALUES(14,'','{"said":{"type":"identity","person":"p9","visit":null,"eye":"left","scope":null,"beside":null},"reviewer":"Quentin","subjects":["#11"],"visit":"","stage":"first","blind":false,"picked":"worklist","at":"2027-01-04T16:17:48+00:00","id":0}');
CREATE TABLE table_rows (
    name TEXT NOT NULL, position BLOB NOT NULL,
    revision INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE, text BLOB NOT NULL
);
CREATE TABLE undoings (
    review INTEGER PRIMARY KEY REFERENCES reviews ON DELETE CASCADE,
    reviewer TEXT NOT NULL, at TEXT NOT NULL
);
INSERT INTO "undoings" VALUES(11,'Quentin','2027-01-04T16:17:48+00:00');
CREATE TABLE unsettled (what PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE visits (
    revision INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, who TEXT NOT NULL,
    person TEXT NOT NULL, title TEXT NOT NULL, label TEXT NOT NULL, is_case INTEGER NOT NULL,
    decision TEXT, urgency TEXT, retake TEXT NOT NULL, grade INTEGER, model_decision TEXT,
    gravity INTEGER NOT NULL, risk REAL NOT NULL, pictures INTEGER NOT NULL,
    first_read INTEGER NOT NULL, second_read INTEGER NOT NULL, disputed INTEGER NOT NULL,
    reviewed INTEGER NOT NULL, day TEXT NOT NULL, last_seen TEXT NOT NULL,
    particulars TEXT NOT NULL
);
INSERT INTO "visits" VALUES(2,'25ff8a1171df4f12','=p8','p8','p8','',1,'no-refer',NULL,'',0,'no-refer',11,0.01,2,0,0,0,0,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p8","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(12,'91e17cb1c767bac1','=p1','p1','p1','',1,'no-refer',NULL,'',2,'refer',11,0.9,2,1,0,0,1,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p1","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(15,'667ad166e02dbd1e','=p2','p2','p2','',1,'refer','routine','',1,'no-refer',2,0.01,2,1,0,0,1,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p2","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(17,'5d5a787e9a487ea8','=p3','p3','p3','',1,'retake',NULL,'left',0,'no-refer',8,0.01,2,1,0,0,1,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p3","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(18,'7350a0c26a2eed36','=p4','p4','p4','',1,'no-refer',NULL,'',0,'retake',11,0.01,1,1,0,0,1,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p4","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(21,'76d0601893f5faa4','=p5','p5','p5','',1,'no-refer',NULL,'',1,'no-refer',11,0.01,2,1,1,0,1,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p5","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(23,'e9ae0ff710b45f56','=p7','p7','p7','',1,'no-refer',NULL,'',0,'refer',11,0.9,2,1,0,0,1,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p7","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(24,'23d062927e7675bd','=p10','p10','p10','',1,'refer','soon','both',NULL,'retake',1,0.0,0,1,0,0,1,'2027-01-04','','{"identity":{"person":"p10"},"missing":[{"identity":{"person":"p10"},"file":"","places":[]}]}');
INSERT INTO "visits" VALUES(26,'0ab8515561e7cfd1','=p6','p6','p6','',1,'retake',NULL,'left',0,'retake',8,0.01,1,0,0,0,0,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p6","scope":"/clinic/in"}}');
INSERT INTO "visits" VALUES(27,'43069fa3420295e6','=p9','p9','p9','',1,'no-refer',NULL,'',0,'no-refer',11,0.01,2,0,0,0,0,'2027-01-04','2027-01-04T16:17:48+00:00','{"identity":{"person":"p9","scope":"reviewer:"}}');
CREATE INDEX photographs_by_size ON photographs (size);
CREATE INDEX photographs_by_instance ON photographs (json_extract(header, '$.instance_uid'));
CREATE INDEX photographs_by_study ON photographs (json_extract(header, '$.study_uid'));
CREATE INDEX photographs_by_model ON photographs (model);
CREATE INDEX photographs_incomplete ON photographs (incomplete) WHERE incomplete = 1;
CREATE INDEX assessments_by_digest ON assessments (digest);
CREATE INDEX locations_by_digest ON locations (digest);
CREATE INDEX locations_by_path ON locations (path);
CREATE INDEX identities_by_location ON identities (location);
CREATE INDEX expectations_by_who ON expectations (who);
CREATE INDEX expectations_awaited ON expectations (awaited);
CREATE INDEX reviews_by_visit ON reviews (visit);
CREATE INDEX review_subjects_by_review ON review_subjects (review);
CREATE INDEX marks_by_subject ON marks (subject);
CREATE INDEX deliveries_waiting ON deliveries (destination) WHERE delivered_at IS NULL;
CREATE INDEX placements_by_who ON placements (who);
CREATE INDEX placements_by_visit ON placements (visit);
CREATE INDEX placements_by_side ON placements (camera, side_agrees) WHERE side_agrees IS NOT NULL;
CREATE INDEX neighbours_by_who ON neighbours (who);
CREATE INDEX visits_by_who ON visits (who);
CREATE INDEX visits_by_gravity ON visits (gravity, risk DESC, key);
CREATE INDEX table_rows_in_order ON table_rows (name, position);
CREATE INDEX table_rows_by_revision ON table_rows (revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('locations',16);
INSERT INTO "sqlite_sequence" VALUES('visits',27);
INSERT INTO "sqlite_sequence" VALUES('reviews',14);
COMMIT;
