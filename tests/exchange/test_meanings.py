"""What a table's columns are taken to mean, and when the person is asked."""

import json

import pytest

from fewshot_studio.exchange import ColumnError, ReadOptions, read
from fewshot_studio.exchange.spelling import join_spellings


def table(tmp_path, text, name="t.csv", **options):
    text = text.replace(" / ", "\n") if isinstance(text, str) else json.dumps(text)
    (tmp_path / name).write_text(text, encoding="utf-8")
    return join_spellings(read(tmp_path / name, ReadOptions(**options)))


def said(labels):
    return [(row.label, row.status) for row in labels.rows if row.label and not row.problem]


def tags(labels):
    return [sorted(name for name, has in row.tags.items() if has) for row in labels.rows]


SURE_THEN_GUESS = [("owl", "label"), ("wren", "suggestion")]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,status / a.jpg,owl,Validated / b.jpg,wren,predicted",
        "file,label,Reviewed? / a.jpg,owl,yes / b.jpg,wren,no",
        "file,label,confidence,is_verified / a.jpg,owl,0.4,TRUE / b.jpg,wren,0.9,FALSE",
        "file,label,labelled_by / a.jpg,owl,Kim / b.jpg,wren,model",
        "file,label,source,checked / a.jpg,owl,model,1 / b.jpg,wren,model,0",
        "file,prediction,verified / a.jpg,owl,1 / b.jpg,wren,0",
        "object_id,object_annotation_status,object_annotation_category,object_area"
        " / [t],[t],[t],[f] / a,validated,owl,3 / b,predicted,wren,4",
        "deployment_id,filename,identified_by,class,order,genus,species,common_name"
        " / d,a.jpg,Kim,Aves,S,Bubo,bubo,owl / d,b.jpg,Computer vision,Aves,P,T,t,wren",
        "absolute_path,relative_path,label,confidence,human_verified / C:/x,a.jpg,owl,0.9,True"
        " / C:/x,a.jpg,owl,0.5,True / C:/x,b.jpg,wren,0.9,False",
        "ImageID,Source,LabelName,Confidence / a,verification,owl,1 / a,verification,bat,0"
        " / b,machine,wren,0.8 / c,verification,bat,0",
    ],
)
def test_a_files_own_mark_of_doubt_is_kept(text, tmp_path):
    assert said(table(tmp_path, text)) == SURE_THEN_GUESS


@pytest.mark.parametrize(
    "text",
    [
        "file,label,confidence / a.jpg,owl,1 / b.jpg,owl,0.6",
        "file,label,status / a.jpg,owl, / b.jpg,owl,dubious",
        "file,label,unsure / a.jpg,owl, / b.jpg,owl,x",
        "file,label / a.jpg,owl / b.jpg,owl?",
        "file,label,certainty / a.jpg,owl,high / b.jpg,owl,low",
        "file,label,review / a.jpg,owl,done / b.jpg,owl,pending",
    ],
)
def test_a_doubted_label_is_unverified(text, tmp_path):
    assert said(table(tmp_path, text)) == [("owl", "label"), ("owl", "unverified")]


@pytest.mark.parametrize(
    "text",
    [
        "isic_id,diagnosis / a,owl / b,wren",
        "file,label,class_name / a.jpg,0,owl / b.jpg,1,wren",
        "file,label,predicted_label,site / a.jpg,owl,bat,x / b.jpg,wren,bat,y",
        "file,class,order,genus,species / a.jpg,Aves,S,Bubo,owl / b.jpg,Aves,P,T,wren",
        "image,owl,wren,Unlabeled / a,1.0,0.0,0 / b,0.0,1.0,0 / c,0,0,1",
        "image,owl,wren / a,1.0E+00,NA / b,0,1 / Total,1,1",
        "image,owl,wren,score_weight / a,1,0,1 / b,0,1,1",
        "file,label / a.jpg,[owl] / b.jpg,[wren]",
        "file;owl;wren / a.jpg;TRUE;FALSE / b.jpg;;x",
        "my photos/a 1.jpg owl / b.jpg   wren",
        "TRAIN,gs://x/a.jpg,owl / TEST,gs://x/b.jpg,wren",
        'file,labels / a.jpg,[\'owl\'] / b.jpg,"[""wren""]" / c.jpg,[] / d.jpg,nan',
        'file,more / a.jpg,"{""bird"":""owl""}" / b.jpg,"{""bird"":{""wren"":true}}" / c.jpg,{}',
        'image,bird,annotation_id,annotator / a.jpg,owl,1,1 / b.jpg,"{""choices"":[""wren""]}",2,1',
    ],
)
def test_the_class_is_found_however_the_table_holds_it(text, tmp_path):
    assert said(table(tmp_path, text)) == [("owl", "label"), ("wren", "label")]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("file,category,species / a.jpg,bird,owl / b.jpg,bird,wren", "species"),
        ("file,label,corrected label / a.jpg,bat,owl / b.jpg,wren,wren", "corrected label"),
        ("file,site,bird / a.jpg,x,owl / b.jpg,y,wren", "bird"),
        ("image,choice,bird,annotation_id / a.jpg,day,owl,1 / b.jpg,day,wren,2", "bird"),
        ("a.jpg,3,owl / b.jpg,3,wren", "column 3"),
    ],
)
def test_where_several_columns_fit_the_person_is_asked(text, choice, tmp_path):
    with pytest.raises(ColumnError, match=f"“{choice}”"):
        table(tmp_path, text)
    assert [label for label, _ in said(table(tmp_path, text, label_column=choice))] == [
        "owl",
        "wren",
    ]


@pytest.mark.parametrize("header", ["site", "group", "Camera ID", "patient", "date", "confidence"])
def test_a_table_of_metadata_gives_fields_and_no_classes(header, tmp_path):
    labels = table(tmp_path, f"path,{header} / a.jpg,0.5 / b.jpg,1")
    assert said(labels) == []
    assert [row.fields for row in labels.rows] == [{header: "0.5"}, {header: "1"}]


def test_a_slip_in_a_cell_never_changes_what_the_other_rows_mean(tmp_path):
    labels = table(tmp_path, 'file,more / a.jpg,"{""bird"":""owl""}" / b.jpg,"{""bird"":"')
    assert (said(labels), "JSON" in labels.rows[1].problem) == ([("owl", "label")], True)
    with pytest.raises(ColumnError, match="“owl”"):
        table(tmp_path, "file,owl,wren,bat,fox / a.jpg,0,1,0,0 / b.jpg,l,0,0,0")
    [row] = table(tmp_path, 'file,label,count / a.jpg,owl,"1,200"').rows
    assert (row.count, row.fields) == (1200, {})
    good, odd = table(tmp_path, "file,label,count / a.jpg,owl,3 / b.jpg,owl,2+").rows
    assert (good.count, "whole number" in odd.problem) == (3, True)


@pytest.mark.parametrize("gap", ["NA", "nan", "NaN", "N/A", "NULL", "#N/A", "#REF!"])
def test_a_word_for_no_value_is_no_field_note_or_site(gap, tmp_path):
    text = f"file,label,part,note,site / a.jpg,owl,001,shy,north / b.jpg,owl,{gap},{gap},{gap}"
    filled, empty = table(tmp_path, text).rows
    assert (filled.fields, filled.note) == ({"part": "001", "site": "north"}, "shy")
    assert (empty.fields, empty.note, empty.places) == ({}, None, ())


def test_a_field_keeps_na_among_country_codes(tmp_path):
    rows = table(tmp_path, "file,country / a.jpg,ZA / b.jpg,NA").rows
    assert [row.fields["country"] for row in rows] == ["ZA", "NA"]


def test_a_table_of_sites_may_have_a_row_of_units(tmp_path):
    labels = table(tmp_path, "site,elevation / ,(m) / north,120 / south,80")
    assert labels.is_by_site
    assert [row.name for row in labels.rows if not row.problem] == ["north", "south"]


def test_spellings_are_joined_only_where_they_are_plainly_the_same(tmp_path):
    names = ["1", "1.0", "red\u00a0fox", "red  fox\u200b", "007", "7", "1.10", "1.1", "Owl", "owl"]
    labels = table(
        tmp_path, "file,label / " + " / ".join(f"{n}.jpg,{x}" for n, x in enumerate(names))
    )
    assert [row.label for row in labels.rows] == ["1", "1", "red fox", "red fox", *names[4:]]
    assert "“1.0” was read as “1”." in labels.notes


@pytest.mark.parametrize(
    "text",
    [
        "file,wet,dark / a.jpg,1,1 / b.jpg,0,1 / c.jpg,1,0",
        "file,label / a.jpg,wet;dark / b.jpg,dark / c.jpg,wet",
        "file,tags / a.jpg,wet dark / b.jpg,dark / c.jpg,wet",
        'file,labels / a.jpg,"wet, dark" / b.jpg,dark / c.jpg,wet',
        "file,label / a.jpg,\"['wet', 'dark']\" / b.jpg,['dark'] / c.jpg,['wet']",
        "file,tag / a.jpg,wet / a.jpg,dark / b.jpg,dark / c.jpg,wet",
    ],
)
def test_several_labels_an_image_are_tags(text, tmp_path):
    labels = table(tmp_path, text)
    assert (said(labels), tags(labels)) == ([], [["dark", "wet"], ["dark"], ["wet"]])
    assert len(said(table(tmp_path, text, tags=False))) == 2


@pytest.mark.parametrize("names", [["red fox", "fox", "red deer"], ["bolt, bent", "bolt", "a;b"]])
def test_punctuation_in_a_name_makes_no_list(names, tmp_path):
    rows = " / ".join(f'{n}.jpg,"{name}"' for n, name in enumerate(names))
    assert [label for label, _ in said(table(tmp_path, f"file,label / {rows}"))] == names


def test_a_rare_second_species_is_tags_and_the_rest_stay_classes(tmp_path):
    images = [{"id": n, "file_name": f"{n}.jpg", "location": "ridge"} for n in range(20)]
    boxes = [{"image_id": n, "category_id": 5} for n in (*range(19), 1)]
    boxes += [{"image_id": 0, "category_id": 6}, {"image_id": 19, "category_id": 6, "score": 0.7}]
    names = [{"id": 5, "name": "owl"}, {"id": 6, "name": "wren"}]
    labels = table(
        tmp_path, {"images": images, "annotations": boxes, "categories": names}, "c.json"
    )
    assert said(labels) == [("owl", "label")] * 18 + [("wren", "suggestion")]
    assert (tags(labels)[0], labels.fields) == (["owl", "wren"], ["location"])


@pytest.mark.parametrize(
    "document",
    [
        {"a.jpg": "owl", "b.jpg": "wren"},
        [{"filename": "a.jpg", "label": "owl"}, {"filename": "b.jpg", "label": ["wren"]}],
        {
            "a.jpg1": {"filename": "a.jpg", "regions": [], "file_attributes": {"bird": "owl"}},
            "b.jpg1": {"filename": "b.jpg", "regions": [], "file_attributes": {"bird": "wren"}},
        },
    ],
)
def test_json_that_is_a_table_is_read_as_one(document, tmp_path):
    assert said(table(tmp_path, document, "t.json")) == [("owl", "label"), ("wren", "label")]


def test_speciesnet_gives_guesses_in_both_its_formats(tmp_path):
    name = "0;aves;;;;;bird"
    predictions = [
        {"filepath": "a.jpg", "prediction": name},
        {"filepath": "b.jpg", "detections": [{"processed_classification": {"class": name}}]},
        {"filepath": "c.jpg", "failures": ["CLASSIFIER"], "prediction": "0;no cv result"},
    ]
    labels = table(tmp_path, {"predictions": predictions}, "p.json")
    assert said(labels) == [("bird", "suggestion")] * 2
    assert "CLASSIFIER" in labels.rows[2].problem


def test_camtrap_dp_ties_an_event_to_the_files_taken_during_it(tmp_path):
    times = ["10:00:00Z", "12:00:05+02:00", "11:00:00Z", "12:00:00Z"]
    media = [f"m{n},d,2026-01-01T{time},x/{n}.jpg" for n, time in enumerate(times)]
    (tmp_path / "media.csv").write_text(
        "\n".join(["mediaID,deploymentID,timestamp,filePath", *media])
    )
    labels = table(
        tmp_path,
        "observationID,deploymentID,mediaID,eventStart,eventEnd,observationType,scientificName,"
        "count,classificationMethod"
        " / 1,d,,2026-01-01T10:00:00Z,2026-01-01T10:00:05Z,animal,Bubo bubo,2,human"
        " / 2,d,m2,,,blank,,,machine / 3,d,m3,,,unclassified,,,",
        "observations.csv",
    )
    assert said(labels) == [("Bubo bubo", "label")] * 2 + [("blank", "suggestion")]
    assert [row.count for row in labels.rows] == [2, 2, None, None]


def test_camtrap_dp_prefers_a_persons_word_and_keeps_their_doubt(tmp_path):
    media = "".join(f"m{n},d,e{n},x/{n}.jpg\n" for n in range(3))
    (tmp_path / "media.csv").write_text(f"mediaID,deploymentID,eventID,filePath\n{media}")
    labels = table(
        tmp_path,
        "observationID,deploymentID,mediaID,eventID,scientificName,classificationMethod,"
        "classifiedBy,classificationProbability"
        " / 1,d,,e0,Vulpes,human,, / 2,d,m0,e0,Canis,machine,,0.9 / 3,d,m1,e1,Meles,human,,0.5"
        " / 4,d,m2,e2,Sus,,MegaDetector,",
        "observations.csv",
    )
    assert said(labels) == [("Vulpes", "label"), ("Meles", "unverified"), ("Sus", "suggestion")]


def test_shapes_and_regions_give_classes_where_nothing_else_does(tmp_path):
    shapes = {"imagePath": "a.jpg", "flags": {"blurry": False}, "shapes": [{"label": "fox"}]}
    regions = [{"region_attributes": {"species": "fox"}}] * 2
    via = {"a.jpg1": {"filename": "a.jpg", "file_attributes": {}, "regions": regions}}
    for document in (shapes, via):
        assert said(table(tmp_path, document, "a.json")) == [("fox", "label")]


@pytest.mark.parametrize(
    ("text", "statuses"),
    [
        ("label,verified / owl,ok / owl,wrong / owl,hmm / owl,✓", "label - unverified label"),
        ("label,correct / owl,yes / owl,no", "label -"),
        ("label,is_correct / 1,1 / 0,0", "label -"),
        ("label,wrong / owl,0 / owl,1", "label -"),
        ("label,status / owl,verified / owl,hmm", "label unverified"),
        ("label,unsure / owl,no / owl,x / owl,a bit", "label unverified unverified"),
        ("label,checked_by / owl,Kim / owl, / owl,model", "label unverified suggestion"),
        ("prediction,verified / owl,yes / owl, / owl,KM", "label suggestion suggestion"),
        ("label,confidence / owl,55% / owl,62 / owl,meh / owl,high", "unverified " * 3 + "label"),
        ("label,score / owl,0.5 / owl,low / owl,1", "unverified unverified label"),
        ("predicted_label,confidence,verified_label / bat,0.6,owl / bat,0.9,", "label -"),
        ("label,prediction,correct / owl,owl,1 / owl,bat,0", "label label"),
        ("correct,blurred / 1,0 / 0,1", "label label"),
        ("label,reviewed,correct / owl,yes,yes / owl,yes,no", "label -"),
        ("label,checked_by,status / owl,Kim,verified / owl,Kim,rejected", "label -"),
        ("label,correct,verified / owl,yes,owl / owl,no,bat", "label label"),
        ("prediction,needs_review / owl,False / bat,True", "suggestion suggestion"),
        ("prediction,needs_review / owl,False / bat,False", "suggestion suggestion"),
        ("label,confidence,uncertain / owl,0.7,0 / bat,1,0", "unverified label"),
        ("label,confidence / owl,1 / owl,60 / owl,100", "unverified unverified label"),
        ("label,confidence / owl,1 / owl,2 / owl,3", "unverified " * 3),
        ("label,confidence_score / owl,0.4 / bat,1", "unverified label"),
        ("label,pred_prob / owl,0.4 / bat,1", "unverified label"),
        ("label,prediction,correct / 1,1,1 / 0,1,0 / 1,0,0", "label label label"),
        ("label,is_predicted / 1,1 / 0,0", "suggestion label"),
        ("actual,predicted / owl,owl / bat,owl", "label label"),
        ("Species (AI),Species / owl,owl / bat,", "label -"),
        ("target,pred_prob / 0,0.0 / 1,0.9 / 0,0.1", "label label label"),
        ("label,ai_score / ok,0 / dent,0.9", "unverified unverified"),
        ("label,pred_prob,confidence / owl,0.4,1 / bat,1,0.5", "label unverified"),
        ("label,score_pct / owl,30 / bat,0", "label label"),
        ("label,confidence / owl,100 / owl,100% / bat,60", "label label unverified"),
        ("label,correct,reviewer_suggestion / owl,yes, / owl,no,bat", "label -"),
        ("ID (auto),label,confidence / 1,owl,0.4 / 2,bat,1", "unverified label"),
        ("id_machine,label,correct / M1,dent,yes / M2,dent,no", "label -"),
        ("prediction,date_predicted / owl,2024-01-01", "suggestion"),
        ("prediction,manual_label / owl,bat / bat,", "label -"),
        ("actual,predicted / owl,3 / bat,3", "label label"),
        ("machine,shift,defect / M1,late,dent / M2,late,scratch", "label label"),
        ("id_predicted / owl", "suggestion"),
        ("label / owl / NA", "label -"),
        ("label / EU / NA", "label label"),
    ],
)
def test_only_a_known_yes_makes_a_sound_label(text, statuses, tmp_path):
    header, *lines = text.split(" / ")
    rows = [f"file,{header}", *(f"{n}.jpg,{line}" for n, line in enumerate(lines))]
    found = table(tmp_path, " / ".join(rows)).rows
    assert [row.status if row.label else "-" for row in found] == statuses.split()


@pytest.mark.parametrize("header", ["prediction", "label"])
def test_a_column_of_marks_that_names_classes_corrects_them(header, tmp_path):
    text = f"file,{header},confidence,verified / a.jpg,fox,0.9,fox / b.jpg,fox,0.6,hare"
    for options in ({}, {"label_column": "verified"}):
        assert said(table(tmp_path, text, **options)) == [("fox", "label"), ("hare", "label")]
    text = f"file,{header},verified / a.jpg,hare,yes / b.jpg,fox,hare"
    assert said(table(tmp_path, text)) == [("hare", "label")] * 2


def test_spaces_part_labels_only_where_the_words_stand_alone_or_tags_are_asked_for(tmp_path):
    text = "image_name,tags / 1,haze primary / 2,clear primary water"
    lists = [["haze", "primary"], ["clear", "primary", "water"]]
    assert tags(table(tmp_path, text + " / 3,clear / 4,primary"))[:2] == lists
    assert tags(table(tmp_path, text + " / 3,clear primary"))[:2] == lists
    assert tags(table(tmp_path, text, tags=True)) == lists
    assert "as tags" in table(tmp_path, text).notes[0]
    text = "file,labels / 1,red fox / 2,fox / 3,red deer"
    assert said(table(tmp_path, text))[0] == ("red fox", "label")
    text = "file,label / 1,red fox / 1,deer / 2,fox / 3,red deer"
    assert tags(table(tmp_path, text, tags=True))[:2] == [["red fox"], ["deer"]]


def test_guesses_are_read_by_name_and_not_by_number(tmp_path):
    labels = table(tmp_path, "file,pred_id,pred_name,model_name / a.jpg,0,owl,a / b.jpg,1,bat,a")
    assert said(labels) == [("owl", "suggestion"), ("bat", "suggestion")]


def test_labels_that_are_left_out_as_wrong_are_counted(tmp_path):
    labels = table(tmp_path, "file,label,correct / a.jpg,owl,yes / b.jpg,owl,no / c.jpg,,no")
    assert labels.notes == ["Marked as wrong, and so left out: 1 row."]


@pytest.mark.parametrize(
    "header",
    ["model_prediction", "Species (AI)", "y_pred", "pseudo_label", "predicted_class_name"],
)
def test_a_header_that_names_a_model_gives_guesses(header, tmp_path):
    assert said(table(tmp_path, f"file,{header} / a.jpg,owl")) == [("owl", "suggestion")]


@pytest.mark.parametrize("header", ["predator", "corrected_prediction", "auto part"])
def test_a_header_that_only_resembles_a_models_gives_labels(header, tmp_path):
    assert said(table(tmp_path, f"file,{header} / a.jpg,owl")) == [("owl", "label")]


@pytest.mark.parametrize(
    "text",
    [
        "file,prediction,runner_up / a.jpg,owl,bat / b.jpg,bat,owl",
        "file,prediction,confidence,flagged / a.jpg,owl,0.4,1 / b.jpg,owl,0.9,0",
    ],
)
def test_a_column_that_never_agrees_with_the_guesses_is_not_taken_for_the_truth(text, tmp_path):
    with pytest.raises(ColumnError, match="“prediction”"):
        table(tmp_path, text)


@pytest.mark.parametrize(("separator", "fraction"), [(",", "1.667"), (";", "1,667")])
def test_a_count_with_three_decimals_is_not_thousands(separator, fraction, tmp_path):
    text = "file|label|count / a.jpg|owl|3 / b.jpg|owl|{}".replace("|", separator)
    assert "whole number" in table(tmp_path, text.format(fraction)).rows[1].problem
    assert table(tmp_path, text.format('"1 667"')).rows[1].count == 1667


def test_an_image_with_a_row_for_each_box_keeps_every_note_and_tag(tmp_path):
    text = "file,label,x1,note,tags / a.jpg,owl,1,,wet / a.jpg,owl,5,ringed, / a.jpg,owl,9,shy,dark"
    labels = table(tmp_path, text)
    assert ([row.note for row in labels.rows], tags(labels)) == (["ringed; shy"], [["dark", "wet"]])
