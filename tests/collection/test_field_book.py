"""Graded plants, photographed on two visits, with the tables that a field trial keeps."""

import csv
from collections import Counter
from datetime import datetime

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.exchange.spelling import is_respelt
from fewshot_studio.project.collection.counts import caveats
from tests.collection.support import card

MAY, JUNE = datetime(2024, 5, 3, 9), datetime(2024, 6, 14, 9)


@pytest.fixture
def project(tmp_path):
    """Image n shows the plant n // 4, in May if n % 4 < 2, and else in June."""
    with Project.create(tmp_path / "p.fewshot", None, keep_backups=False) as project:
        paths = [tmp_path / f"DSC_{n:02}.jpg" for n in range(12)]
        project.add_embeddings(paths, np.random.default_rng(0).normal(size=(12, 8)))
        set_each(project, "taken", [MAY, MAY, JUNE, JUNE] * 3)
        set_each(project, "Plant", np.repeat(["a", "b", "c"], 4))
        yield project


def set_each(project, field, values):
    project.collection.set_field(field, dict(zip(project.images(), values, strict=True)))


def read(project, text, **options):
    (table := project.path.with_name("book.csv")).write_text(text)
    return project.import_labels(table, **options)


def grades(project):
    return "".join(project.labels().get(path, ".") for path in project.images())


@pytest.mark.parametrize("plots", [("+N", "-N", "N"), ("A+", "A-", "A")])
def test_plots_that_differ_in_a_sign_get_their_own_rows(project, plots):
    set_each(project, "Plot", np.repeat(plots, 4))
    read(project, f"Plot,Treatment\n{plots[0]},wet\n{plots[1]},dry\n")
    found = [project.fields(path) for path in project.images()[::4]]
    assert [each["Plot"] for each in found] == [*plots]
    assert [each.get("Treatment") for each in found] == ["wet", "dry", None]


def test_any_field_of_the_project_can_name_a_rows_images(project):
    read(project, "Plant,Variety\na,old\nb,new\n", label_column="none")
    assert len(project.collection.find("Variety:new")) == 4
    read(project, "Plant,Class\na,1\nc,2\n")
    assert grades(project) == "1111....2222"


def test_a_grade_holds_for_the_day_of_its_row(project):
    read(project, "Plant,Date,Grade\na,03.05.2024,1\nb,03.05.2024,2\n", label_column="Grade")
    assert grades(project) == "11..22......"
    assert len(project.collection.find("date:2024-06-14")) == 6
    text = "Plant,Date,Grade\nc,2024-05-03,0\nc,2024-06-14,3\na,2024-07-01,3\n"
    [(_, reason)] = read(project, text, label_column="Grade").skipped
    assert grades(project) == "11..22..0033" and "on that day" in reason


def test_a_date_of_something_else_narrows_nothing(project):
    read(project, "Plant,Date,Variety\na,2024-05-03,old\n", label_column="none")
    assert len(project.collection.find("Variety:old")) == 4
    report = read(project, "Plant,Date,Grade\nb,2023-01-31,2\n", label_column="Grade")
    assert grades(project) == "....2222...." and any("any day" in each for each in report.notes)


@pytest.mark.parametrize("scale", ["0 1 2 3", "1 3 5 7 9", "0 1 10 11 2 9"])
def test_a_digit_is_the_key_of_its_own_grade(project, scale):
    for name in scale.split():
        project.add_class(name)
    keys = [each.key for each in project.store.catalog.classes.values()]
    assert keys == [name * (len(name) == 1) for name in scale.split()]


def test_an_audits_answer_corrects_the_unverified_rest_of_its_unit(project):
    project.set_units(by="Plant")
    read(project, "Plant,Class\na,1\nb,2\nc,1\n", unverified=True)
    assert {each.unchecked for each in project.collection.tally()} == {1, 2}
    audit = project.start_audit(of="table")
    audit.answer(audit.next(), "3")
    assert Counter(grades(project))["3"] == 4


def test_counts_say_when_units_span_a_fields_values(project):
    project.set_units(by="Plant")
    assert caveats(project.store, "Plant") == []
    [note] = caveats(project.store, ["Plant", "date"])
    assert "“date”: 3 units" in note


def test_a_table_of_counts_alone_gives_counts(project):
    project.label(dict.fromkeys(project.images()[:2], "aphid"))
    read(project, "Photo,Count\nDSC_00.jpg,5\nDSC_01.jpg,7\n")
    assert project.collection.tally(where="is:labelled")[0].count == 12


def test_dates_and_decimals_are_found_and_counted_however_they_are_spelt(project):
    project.label(dict.fromkeys(project.images(), "0"))
    set_each(project, "sown", ["2024-03-31", "31.03.2024", "31 Mar 2024", "1.4.2024"] * 3)
    assert len(project.collection.find("sown:31.03.2024")) == 9
    assert [each.images for each in project.collection.tally("sown")] == [9, 3]
    set_each(project, "height", ["5", "20,7", "30,6", "117,9"] * 3)
    assert len(project.collection.find("height:5,7")) == 3, "No value is 5.7, so it is a list"
    assert len(project.collection.find("sown:2024-03-3*")) == 3
    for term in ("20,5..30,5", "117,9", ">117,5", "<5,5"):
        assert len(project.collection.find(f"height:{term}")) == 3


@pytest.mark.parametrize("cell", ["2027-03-04", "03.04.2027", "2027-03-04 00:00:00"])
def test_a_plot_that_a_spreadsheet_made_a_whole_date_is_no_edit(cell):
    assert is_respelt(cell, "3-4") and not is_respelt(cell, "3-5")
    assert not is_respelt(cell, "2027-03"), "A month that is given its day was edited"


def test_a_project_file_is_not_taken_for_badly_encoded_text(project):
    with pytest.raises(InputError, match="is a project"):
        project.import_labels(project.path)


def test_a_field_is_the_key_only_in_the_first_column_and_if_it_names_no_file(project):
    set_each(project, "Heat", [20, 21] * 6)
    with pytest.raises(InputError, match="which is the file column"):
        read(project, "Frame,Heat,Species\nDSC_00,20,1\nDSC_01,21,2\n")
    set_each(project, "CatalogID", ["DSC_00", *[None] * 11])
    read(project, "CatalogID,Defect\nDSC_00,1\nDSC_01,2\n")
    assert grades(project) == "12.........."


def test_a_line_above_the_header_may_name_a_field(project):
    set_each(project, "Site", np.repeat(["x", "y"], 6))
    read(project, "Plant,a\nSite,Habitat\nx,bog\ny,fen\n")
    assert len(project.collection.find("Habitat:bog")) == 6


def test_a_visit_may_run_past_midnight(project):
    set_each(project, "taken", [MAY, MAY.replace(day=4), JUNE, None] * 3)
    read(project, "Plant,Date,Grade\na,2024-05-03,1\n", label_column="Grade")
    assert grades(project) == "11.1........"


def test_signed_plots_are_found_in_file_names(project, tmp_path):
    names = ["wheat_+N_01", "wheat_N_01", "plot_1.1_a", "North-_001"]
    project.add_embeddings(paths := [tmp_path / f"{name}.jpg" for name in names], np.eye(4, 8))
    read(project, "Plot,Soil\n+N,a\nN,b\n1.1,c\nNorth,d\n")
    assert [project.fields(path)["Soil"] for path in paths] == [*"abcd"]


def test_an_answer_that_agrees_leaves_a_units_other_classes(project):
    project.set_units(by="Plant")
    rows = "".join(f"{path.name},{n % 2}\n" for n, path in enumerate(project.images()))
    read(project, f"path,label\n{rows}", unverified=True)
    audit, before = project.start_audit(of="table"), project.labels()
    audit.answer(path := audit.next(), before[path])
    assert project.labels() == before


def test_a_dated_row_gives_its_fields_to_all_days_and_says_who_gets_no_class(project):
    report = read(project, "Plant,Date,Grade,Soil\na,2024-05-03,1,clay\n", label_column="Grade")
    assert grades(project) == "11.........." and len(project.collection.find("Soil:clay")) == 4
    assert any(each.endswith("given no class: 2 images.") for each in report.notes)


def test_a_fields_value_finds_no_image_by_its_name(project):
    assert not read(project, "Plant,Class\nDSC,1\n").labelled


def test_a_sites_date_does_not_hide_when_its_images_were_taken(tmp_path):
    frames = card(tmp_path / "sites/north", [0, 1, 2])
    (tmp_path / "a.csv").write_text("site,date\nnorth,2023-01-05\n")
    (tmp_path / "b.csv").write_text("path,camera,species\nnorth/IMG_2.jpg,A,fox\n")
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "sites")
        project.set_units(gap=60)
        project.import_labels(tmp_path / "a.csv")
        assert project.collection.find("date:2024-05-01") == frames
        assert project.fields(frames[0])["site date"] == "2023-01-05"
        assert project.import_labels(tmp_path / "b.csv").labelled, "`sites` is not the site S"
        project.set_units(by="site")
        out = project.export(tmp_path / "c.csv", "units", include="labels").path
    [row] = csv.DictReader(out.read_text().splitlines())
    assert (row["class"], row["frames"]) == ("fox", "3")
