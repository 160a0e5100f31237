import json
from collections import Counter
from pathlib import Path, PureWindowsPath

import openpyxl
import pytest
from pictures import drawn_fundus

from funduscope.datasets.classes import ClassOptions
from funduscope.datasets.items import NO_GRADE, Stated
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.errors import FunduscopeError
from funduscope.grading.task import RETINOPATHY
from funduscope.tables import file_index

EXPECTED = {"a": 0, "b": 2, "c": 4}


def lay_out(folder, tables, images):
    for name in (*tables, *images):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / name).write_bytes(text.encode())
    for name in images:
        drawn_fundus(0, side=64).save(folder / name)


def read(*paths, task=None, **options):
    return read_dataset(LabelSource(paths, **options), task)


def labels_of(dataset):
    return {item.file.stem: item.label for item in dataset.items}


@pytest.fixture
def folder(tmp_path):
    lay_out(tmp_path, {}, ["images/a.jpg", "images/b.PNG", "images/c.jpg"])
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "\ufeffimage;grade\r\na;0\r\nb;2,0\r\nc;4\r\n"),
        ("l.csv", "Grades, by clinic,,\n\n,Image , GRADE,,\n,A.JPG,0.0,,\n,,,,\n,b,2,,\n,c,4,,\n"),
        ("l.csv", "sep=;\nfile;label\nimages\\a.jpg;No DR\nimages\\b.jpg;Moderate NPDR\nc;PDR"),
        ("l.csv", "Aufnahme,Befund\na,0\nb,2\nc,4\n"),
        ("l.csv", "0,a\n2,b\n4,c\n"),
        ("l.csv", "id,file,grade,diagnosis\n1,a,0,none\n2,b,2,moderate\n3,c,4,proliferative\n"),
        ("l.tsv", "id_code\tdiagnosis\na\t0\nb\t2\nid_code\tdiagnosis\nc\t4\n"),
        ("l.csv", "image,grade,referable_dr,dme_grade\na,0,0,0\nb,2,1,0\nc,4,1,2\n"),
        ("l.csv", "image,age,DR\na,51,0\nb,63,2\nc,47,4\n"),
        (
            "l.csv",
            "file,grade\nD:\\Old PC\\images\\a.jpg,0\n\\\\nas\\x\\b.png,2\n.\\images\\c.jpg,4",
        ),
        ("l.txt", "a.jpg 0\nb.png  2\n\nc.jpg 4\n"),
        ("l.json", json.dumps(EXPECTED)),
        ("l.json", json.dumps([{"name": k, "label": v} for k, v in EXPECTED.items()])),
        ("l.json", json.dumps({"image": list(EXPECTED), "level": list(EXPECTED.values())})),
    ],
)
def test_tables_as_people_save_them(folder, name, text):
    lay_out(folder, {name: text}, [])
    dataset = read(folder / name)
    assert (labels_of(dataset), dataset.task, dataset.findings) == (EXPECTED, RETINOPATHY, [])


def test_a_spreadsheet(folder):
    book = openpyxl.Workbook()
    for row in (
        ["Screening 2025"],
        [],
        [None, "Image", "Grade"],
        *([None, *p] for p in EXPECTED.items()),
    ):
        book.active.append(row)
    book.save(folder / "l.xlsx")
    assert labels_of(read(folder / "l.xlsx")) == EXPECTED


def test_a_folder_for_each_class(tmp_path):
    lay_out(
        tmp_path, {}, ["train/No_DR/a.png", "train/Moderate/b.png", "test/Proliferate_DR/c.png"]
    )
    dataset = read(tmp_path)
    assert labels_of(dataset) == EXPECTED
    assert Counter(item.split for item in dataset.items) == {"train": 2, "test": 1}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.csv", "image,grade,level\na,0,1\nb,2,2\nc,4,4", "--label-column"),
        ("l.csv", "image,Scottish scale,amd\na,0,0\nb,2,1\nc,4,0", "Scottish scale"),
        ("l.csv", "image,label,ETDRS level\na,0,10\nb,1,35\nc,1,61", "ETDRS level"),
        ("l.csv", "image,grade,Final grade\na,0,0\nb,2,1\nc,4,4", "Final grade"),
        ("l.csv", "image,age\na,1\nb,2\nc,3", "--label-column"),
        ("l.csv", "Left-Fundus,Right-Fundus,grade\na,b,2", "--file-column"),
        ("l.csv", "one,two,grade\na,b,2", "--file-column"),
        ("l.csv", "image,grade\na,0\nb,2.5\nc,4", "line 3"),
        ("l.csv", "image,grade\na,0\nb,-1\nc,4", "line 3"),
        ("l.csv", "image,grade\na,0\nb,2\nc,5", "--ungradable 5"),
        ("l.csv", "image,grade\nx,0\ny,2", "--images"),
        ("l.csv", "image,grade,split\na,0,fold1\nb,2,train", "fold1"),
        ("l.csv", "", "empty"),
        ("l.json", "{", "cannot be read"),
        ("l.xlsx", "text", "cannot be read"),
        ("sampleSubmission.csv", "image,level\na,0\nb,0\nc,0", "sample submission"),
    ],
)
def test_an_ambiguous_or_wrong_table_is_refused_with_its_cause(folder, name, text, message):
    lay_out(folder, {name: text}, [])
    with pytest.raises(FunduscopeError, match=message):
        read(folder / name)


def test_a_scale_from_one_to_five_is_not_read_as_grades(folder):
    lay_out(folder, {"l.csv": "image,grade\na,1\nb,3\nc,5"}, [])
    with pytest.raises(FunduscopeError, match="line 4"):
        read(folder / "l.csv", task=RETINOPATHY)


def test_a_name_that_fits_two_files_is_never_guessed(folder):
    lay_out(folder, {"l.csv": "image,grade\na,0\nb,2"}, ["more/a.jpg"])
    with pytest.raises(FunduscopeError, match="could be"):
        read(folder / "l.csv")
    assert labels_of(read(folder / "l.csv", images=[folder / "images"])) == {"a": 0, "b": 2}


def test_a_missing_folder_does_not_borrow_a_namesake(tmp_path):
    table = {"l.csv": "file,grade\nann/od.jpg,0\nbob/od.jpg,4\n7,2\n08.jpg,1"}
    lay_out(tmp_path, table, ["ann/od.jpg", "007.jpg", "8.jpg"])
    assert labels_of(read(tmp_path / "l.csv")) == {"od": 0, "007": 2}


def test_a_missing_file_does_not_borrow_a_namesake(tmp_path):
    table = {"l.csv": "file,grade\nann/od.jpg,0\nann/os.jpg,2\nbob/od.jpg,4\nbob/os.jpg,4"}
    lay_out(tmp_path, table, ["ann/od.jpg", "ann/os.jpg", "bob/od.jpg"])
    dataset = read(tmp_path / "l.csv")
    assert [(each.kind, each.file) for each in dataset.findings] == [("missing-file", "bob/os.jpg")]


ODIR = "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords,D"
ODIR_ROWS = (
    "0,0_left.jpg,0_right.jpg,cataract,normal fundus,0",
    "1,1_left.jpg,1_right.jpg,laser spot\uff0cmoderate non proliferative retinopathy,"
    "proliferative diabetic retinopathy,1",
)
LAYOUTS = {
    "EyePACS": (
        {
            "trainLabels.csv": "image,level\n1_left,0\n1_right,2",
            "retinopathy_solution.csv": "image,level,Usage\n2_left,4,Private",
            "sampleSubmission.csv": "image,level\n2_left,0",
        },
        {
            "train/1_left.jpeg": (0, "train"),
            "train/1_right.jpeg": (2, "train"),
            "test/2_left.jpeg": (4, "test"),
        },
    ),
    "Messidor-2": (
        {
            "messidor_data.csv": "image_id,adjudicated_dr_grade,adjudicated_dme,"
            "adjudicated_gradable\n"
            "im01.jpg,0,0,1\n2005_PP.png,3,1,1\nim03.jpg,,,0",
            "messidor-2.csv": "left;right\nIM01.JPG;2005_PP.png",
        },
        {"IMAGES/IM01.JPG": (0, ""), "IMAGES/2005_PP.png": (3, ""), "IMAGES/IM03.JPG": None},
    ),
    "DDR": (
        {"train.txt": "a.jpg 0\nb.jpg 5", "valid.txt": "c.jpg 2", "test.txt": "d.jpg 4"},
        {
            "train/a.jpg": (0, "train"),
            "train/b.jpg": None,
            "valid/c.jpg": (2, "val"),
            "test/d.jpg": (4, "test"),
        },
    ),
    "DRTiD": (
        {
            f"Ground Truths/DR_grade/{name}.csv": f"ID,Grade,Macula,Optic disc\n{row}"
            for name, row in (
                ("a. DR_grade_Training", "1,2,1_m,1_d"),
                ("b. DR_grade_Testing", "2,0,2_m,2_d"),
            )
        },
        {
            f"Original Images/{name}_{field}.jpg": expected
            for name, expected in ((1, (2, "train")), (2, (0, "test")))
            for field in "md"
        },
    ),
    "DeepDRiD": (
        {
            "regular-fundus-training.csv": "patient_id,image_id,image_path,Overall quality,"
            "left_eye_DR_Level,right_eye_DR_Level,patient_DR_Level\n"
            "1,1_l1,\\regular-fundus-training\\1\\1_l1.jpg,0,0,,3\n"
            "1,1_r1,\\regular-fundus-training\\1\\1_r1.jpg,1,,3,3"
        },
        {"Images/1/1_l1.jpg": (0, ""), "Images/1/1_r1.jpg": (3, "")},
    ),
    "BRSET": (
        {
            "labels.csv": "image_id,patient_id,optic_disc,macula,DR_SDRG,DR_ICDR,amd\n"
            "img1,1,1,2,1,2,0\nimg2,1,2,1,0,0,1"
        },
        {"fundus_photos/img1.jpg": (2, ""), "fundus_photos/img2.jpg": (0, "")},
    ),
    "ODIR": (
        {"data.csv": f"{ODIR}\n{ODIR_ROWS[0]}\n{ODIR_ROWS[1]}"},
        {"0_left.jpg": None, "0_right.jpg": (0, ""), "1_left.jpg": (2, ""), "1_right.jpg": (4, "")},
    ),
    "ODIR's full_df.csv": (
        {
            "full_df.csv": f"{ODIR},target,filename\n{ODIR_ROWS[0]},x,0_right.jpg\n"
            f"{ODIR_ROWS[1]},x,1_left.jpg\n{ODIR_ROWS[1]},x,1_right.jpg"
        },
        {"0_right.jpg": (0, ""), "1_left.jpg": (2, ""), "1_right.jpg": (4, "")},
    ),
    "both eyes in a row": (
        {"l.csv": "left image,right image,left grade,right grade\na,b,0,3\nc,d,,2"},
        {"a.jpg": (0, ""), "b.jpg": (3, ""), "c.jpg": None, "d.jpg": (2, "")},
    ),
    "Chaoyang": (
        {
            "train.json": '[{"name": "train/a.JPG", "label": 0}, '
            '{"name": "train/b.JPG", "label": 1}]',
            "test.json": '[{"name": "test/a.JPG", "label": 3}]',
        },
        {"train/a.JPG": (0, "train"), "train/b.JPG": (1, "train"), "test/a.JPG": (3, "test")},
    ),
    "AREDS": (
        {
            "phs.fundus.txt": "# Study accession: phs000001\n\n"
            "ID2\tVISNO\tAMDSEVRE\tAMDSEVLE\n2419\t04\t1\t12"
        },
        {
            "2419_04_RE_F2_LS.jpg": (0, ""),
            "2419_04_RE_F2_RS.jpg": (0, ""),
            "2419_04_LE_F2_LS.jpg": (1, ""),
        },
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_published_layouts_work_as_they_are(tmp_path, name):
    tables, expected = LAYOUTS[name]
    lay_out(tmp_path, tables, expected)
    dataset = read(tmp_path, classes=ClassOptions(is_fundus=name != "Chaoyang"))
    found = {
        str(each.file.relative_to(tmp_path)): (each.label, each.split) for each in dataset.items
    }
    assert found == {file: each for file, each in expected.items() if each}
    assert dataset.task.ordered == (name != "Chaoyang")
    assert dataset.task.is_retinopathy == (name not in ("Chaoyang", "AREDS"))


def test_joined_datasets_keep_their_people_apart(tmp_path):
    tables = {f"{site}/l.csv": f"image,patient,grade\na,1,{g}" for site, g in (("x", 0), ("y", 3))}
    lay_out(tmp_path, tables, ["x/a.jpg", "y/a.jpg"])
    first, second = read(tmp_path / "x/l.csv", tmp_path / "y/l.csv").items
    assert (first.source, second.source, second.label) == ("x", "y", 3)
    assert first.person != second.person


def test_named_classes_take_an_order_and_a_referable_set(folder):
    lay_out(folder, {"l.csv": "image,amd\na,none\nb,Wet\nc,dry"}, [])
    options = ClassOptions(classes=["none", "dry", "wet"], referable=["wet"])
    dataset = read(folder / "l.csv", classes=options)
    assert labels_of(dataset) == {"a": 0, "b": 2, "c": 1}
    assert (dataset.task.ordered, dataset.task.referable) == (True, (2,))
    assert not read(folder / "l.csv").task.ordered


def people_of(dataset):
    first = {}
    return [first.setdefault(item.person, len(first)) for item in dataset.items if item.person]


@pytest.mark.parametrize(
    "heading", ["Patient No.", "subject_id", "PID", "MRN", "Case number", "ID"]
)
def test_people_come_from_a_column(folder, heading):
    lay_out(folder, {"l.csv": f"{heading},image,grade\n7,a,0\n8,b,2\n7.0,c,4\n8,d,1"}, [])
    assert people_of(read(folder / "l.csv")) == [0, 1, 0]


@pytest.mark.parametrize("given", [["."], ["grades.csv"], ["grades.csv", "messidor-2.csv"]])
def test_people_come_from_a_table_of_pairs(folder, given):
    tables = {"grades.csv": "image,grade\na,0\nb,2\nc,4", "messidor-2.csv": "left;right\nc; A.JPG"}
    lay_out(folder, tables, [])
    a, b, c = read(*(folder / name for name in given)).items
    assert a.person == c.person != b.person


@pytest.mark.parametrize(
    "name",
    [
        "{person}_20250102_0815{n:02}_Color_{eye}_001",
        "{person}_20250102_0815{n:02}",
        "P{person}-{eye}1",
        "Image{person}_{eye}",
        "{person}/IMG_{n}",
        "{person}/visit {eye}/IMG",
    ],
)
def test_people_come_from_names_and_folders(tmp_path, name):
    names = [name.format(person=9000 + n // 2, n=n, eye="RL"[n % 2]) + ".jpg" for n in range(26)]
    lay_out(tmp_path, {"l.csv": "file,grade\n" + ",2\n".join(names) + ",0"}, names)
    assert people_of(read(tmp_path / "l.csv")) == [n // 2 for n in range(26)]


def test_an_item_says_which_eye_when_where_and_what_others_made_of_it(tmp_path):
    text = "image,grade,Exam date,Centre,Camera,Grader 1,Grader 2\n"
    text += "7_OS,2,2 Jan 2025 08:15,N,CR-2,Mild,?"
    lay_out(tmp_path, {"l.csv": text}, ["7_OS.jpg"])
    (item,) = read(tmp_path / "l.csv", task=RETINOPATHY).items
    assert (item.person, item.eye, item.visit) == ("7", "left", "2025-01-02")
    assert (item.clinic, item.camera, item.graders) == ("N", "CR-2", (("Grader 1", 1),))


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), ("No", "Yes"), ("FALSE", "TRUE"), ("DR-", "DR+"), ("No DR", "DR")]
)
def test_yes_or_no_labels_become_0_and_1(folder, no, yes):
    lay_out(folder, {"l.csv": f"image,label\na,{no}\nb,{yes}\nc,{yes}"}, [])
    assert labels_of(read(folder / "l.csv", task=RETINOPATHY)) == {"a": 0, "b": 1, "c": 1}
    assert len(read(folder / "l.csv").task.classes) == 2


def test_yes_among_grades_is_not_mild(folder):
    lay_out(folder, {"l.csv": "image,label\na,0\nb,yes\nc,3"}, [])
    with pytest.raises(FunduscopeError, match="line 3"):
        read(folder / "l.csv", task=RETINOPATHY)


def test_a_yes_or_no_file_is_not_joined_to_grades(folder):
    lay_out(folder, {"x.csv": "image,label\na,0" + "\nb,1" * 20, "y.csv": "image,label\nc,3"}, [])
    with pytest.raises(FunduscopeError, match=r"x\.csv has only the labels 0 and 1"):
        read(folder / "x.csv", folder / "y.csv")


def test_labels_can_be_read_without_their_photographs(tmp_path):
    lay_out(tmp_path, {"l.csv": "grade,image\n0,in\\7_left.jpg\n2,7_right"}, [])
    dataset = read(tmp_path / "l.csv", task=RETINOPATHY, needs_files=False)
    assert [(each.file, each.label, each.person) for each in dataset.items] == [
        (Path("7_right"), 2, "7"),
        (Path("in/7_left.jpg"), 0, "7"),
    ]
    assert not dataset.findings


def test_on_windows_a_drive_letter_leads_to_its_own_file(monkeypatch):
    class WindowsPath(PureWindowsPath):
        def is_file(self):
            return self == PureWindowsPath(r"E:\archive\a.jpg")

    monkeypatch.setattr(file_index, "Path", WindowsPath)
    monkeypatch.setattr(file_index, "absolute", lambda path: path)
    namesake = WindowsPath(r"C:\set\images\a.jpg")
    index = file_index.FileIndex([namesake], [WindowsPath(r"C:\set")])
    assert index.find(r"e:\archive\a.jpg") == [WindowsPath(r"E:\archive\a.jpg")]
    assert index.find(r"C:\SET\images\a.jpg") == index.find(r"images\a.jpg") == [namesake]


FINDINGS = "image,grade,Edema,side,fovea_x,fovea_y\na,0,no,OD,10,20.5\nb,,1,,,\nc,4,,left,,"


def test_findings_columns_are_read_where_they_are_asked_for(folder):
    lay_out(folder, {"l.csv": FINDINGS}, [])
    dataset = read(folder / "l.csv", findings=["oedema", "side"])
    assert [(item.label, item.stated) for item in dataset.items] == [
        (0, Stated(oedema=False, side=True, fovea=(10, 20.5))),
        (NO_GRADE, Stated(oedema=True)),
        (4, Stated(side=False)),
    ]
    plain = read(folder / "l.csv")
    assert labels_of(plain) == {"a": 0, "c": 4}
    assert {item.stated for item in plain.items} == {Stated()}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b,,1", "b,,2", "line 3: oedema is '2'"),
        ("OD", "both", "left or right"),
        ("20.5", "", "both be numbers"),
        ("Edema", "swelling", "asks for 'oedema'"),
    ],
)
def test_a_wrong_finding_is_refused_with_its_cause(folder, old, new, message):
    lay_out(folder, {"l.csv": FINDINGS.replace(old, new)}, [])
    with pytest.raises(FunduscopeError, match=message):
        read(folder / "l.csv", findings=["oedema", "side"])


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("aptos/train.csv", 3662),
        ("deepdrid", 1600),
        ("odir-dr/labels.csv", 500),
        ("odir-amd", 858),
        (
            "idrid/B. Disease Grading/2. Groundtruths/a. IDRiD_Disease Grading_Training Labels.csv",
            413,
        ),
    ],
)
def test_real_label_files(data, path, count):
    dataset = read(data / path)
    assert (len(dataset.items), dataset.task.is_fundus) == (count, True)
    assert not any("Testing" in Path(item.file).parent.name for item in dataset.items)
