"""What the headers and words of other people's tables mean. This file is data.

Headers are spelt as `key` gives them, and patterns must match the whole key.
"""

import re
from dataclasses import dataclass

from fewshot_studio.exchange.records import STATUSES, Status


def key(header: str) -> str:
    """A header without its letter case, spacing, punctuation or a remark in brackets."""
    return re.sub(r"(?<=\S)\s*\([^()]*\)\s*$|[\W_]", "", header[:200].casefold())


def _any(words: str, before: str = "", after: str = "") -> re.Pattern[str]:
    return re.compile(f"{before}(?:{'|'.join(words.split())}){after}")


@dataclass(frozen=True)
class Dialect:
    """The table of one tool."""

    title: str
    signs: str = ""
    """The headers that it is known by."""
    files: tuple[str, ...] = ()
    """The columns that name the image, the most telling first."""
    labels: tuple[str, ...] = ()
    """The classes are in the first of these columns that the table has."""
    answers: tuple[str, ...] = ()
    """Or they are in one of these, and the user must say which."""
    ignored: str = ""
    """A pattern for the headers that are the tool's own bookkeeping."""
    repeats: bool | None = None
    """Whether an image has a row for each thing in it. None if the rows must show that."""
    one_class: bool = False
    """Whether the labels are classes however many images have several."""


PLAIN = Dialect("Table")
LABEL_STUDIO = Dialect(
    "Label Studio",
    "annotationid",
    ignored="id|annotationid|annotator|createdat|updatedat|leadtime|agreement|datalabel",
    repeats=False,
)
DIALECTS = (
    LABEL_STUDIO,
    Dialect(
        "EcoTaxa", "objectid objectannotationcategory",
        files=("imgfilename", "objectid"), labels=("objectannotationcategory",),
        ignored="img.*|process.*|acq.*|object(?!annotationstatus|lat$|lon$|date|time|depth).*",
    ),
    Dialect(
        "Wildlife Insights", "deploymentid class order commonname",
        files=("location", "filename"), labels=("commonname",),
        ignored="projectid|imageid|witaxonid|isblank|license|boundingboxes|highlighted",
        repeats=True, one_class=True,
    ),
    Dialect(
        "AddaxAI", "relativepath label humanverified", labels=("label",),
        ignored="datatype|bbox.*|file(height|width)", repeats=True, one_class=True,
    ),
    Dialect(
        "Open Images", "imageid labelname confidence", files=("imageid",), labels=("labelname",),
        ignored="[xy](min|max)|[xy]click.*|is.*", repeats=True,
    ),
    Dialect(
        "VGG Image Annotator", "filename regioncount regionid",
        ignored="filesize|region(count|id|shapeattributes)", repeats=True,
    ),
)  # fmt: skip

# File columns, in order of preference.
FILES = (
    _any("path filepaths? fullpath absolutepath imagepath imgpath fname"),
    _any("file filenames? imagefile imagefilename imgfilename imagename imgname"),
    _any("images? img photo picture relativepath relpath url imageurl"),
    _any("imageid imgid photoid fileid name"),
    _any("id"),
)
MAYBE_FILE = _any(".+id id.+ .*path .*file .*filename")
FOLDER = _any("folder directory dir relativepath absolutepath folderpath subfolder path")

# Class columns. One that only may be a class gives way to one that surely is.
CLASS = _any(
    "labels? labelname class classes classname classlabel category categoryname species breed "
    "choices? classification target groundtruth truth diagnosis commonname scientificname taxon"
)
LIKE_CLASS = _any(
    "label class category species corrected correction", ".*", r"(name|id|idx|index|\d)?"
)
VAGUE = _any("unknown other none na empty blank unsure unclear")
"""Any column may hold these, so they do not show that it holds classes."""
MAYBE_CLASS = _any("tags? keywords? annotation type defect(type)?")
_NAMING = "(label|class|category|species|common|scientific|name|id|idx|index)*"
GUESS = _any(
    r".*pred(icted|ictions?)? .*suggest(ed|ion) guess auto model machine ai ml pseudo top\d",
    f"(?!correct|verified|reviewe|human|manual|expert|user|date|time|id(auto|machine|model)){_NAMING}",
    _NAMING,
)
TRUTH = _any("true actual human manual expert final my", _NAMING, _NAMING)
"""Beside a model's classes, these are a person's, even if they only hold corrections."""
TAGS = _any("tags? keywords?")
PLURAL = _any("tags keywords labels classes categories")
RANK = _any("phylum order")
"""Beside one of these, "class" is a rank of the taxonomy."""

# Fields. A site may also be the name of a folder, and so may a split.
_ID = "(id|name|no|nr|number|code)?"
SITE = _any(
    "site station locations? locality places? plot transect deployment camera cam trap subset "
    "patient slide plate batch session standort ort kamera lieu sitio lugar sito locatie",
    after=_ID,
)
SHARED = _any("group part serial lot well subject specimen sample folder", after=_ID)
"""Like a site, these can head the first column of a table about many images at a time."""
SOURCES = [
    _any(words, after=_ID)
    for words in ("patient participant donor", "subject", "specimen", "slide")
]
"""What images are taken from, the widest first. A narrower one may be numbered afresh in each."""
PLATE = _any("(metadata)?plate(barcode)? barcode", after=_ID)
WELL = _any("(metadata)?well(position)?", after=_ID)
DATE = _any("date datum fecha", "(visit|survey|assessment|observation|scoring|rating|photo)?")
SPLIT = _any("split set fold partition")
FIELD = _any(
    "group burst sequence seq event visit unit lot well subject specimen sample part serial line "
    "shift operator photographer author owner observer licen[cs]e credit source region country "
    "habitat season weather video view scene survey project device sensor lens make model "
    "machine folder\\d*",
    after=_ID,
)
MEASURE = _any(
    r"id index idx unnamed\d* row size filesize bytes width height md5 hash url link caption "
    "description text .*date.* .*time(stamp)? taken year month day hour lat(itude)? lon(gitude)? "
    "lng elevation altitude depth temp(erature)? annotator .*weight"
)
BOX = _any("[xy](min|max|1|2) bbox.*")
"""A table with such a column has a row for each box."""
CONFIDENCE = _any(
    "confidence conf score prob probability certainty",
    "(label|class|species|pred|predicted|prediction|classification|model|ai|top1)?",
    "(score|level|pct|percent)?",
)
MODEL_SCORE = _any("ai pred", after=".*")
"""Such a confidence may be about a model's class, and not about the one beside it."""
NOTE = _any("notes? comments? remarks?")
COUNT = _any("count numberofobjects (numberof|n)?individuals individualcount")

# Marks of doubt.
YES = {"true", "yes", "y", "x", "t", "wahr", "vrai", "ja", "oui"}
NO = {"false", "no", "n", "f", "falsch", "faux", "nein", "non"}
_TRUTHS = {
    "true": "TRUE WAHR VRAI VERDADERO VERDADEIRO VERO WAAR SANT SAND SANN TOSI PRAWDA PRAVDA IGAZ "
    "DOĞRU ADEVĂRAT ИСТИНА ІСТИНА ΑΛΗΘΕΣ",
    "false": "FALSE FALSCH FAUX FALSO ONWAAR FALSKT FALSK USANN EPÄTOSI FAŁSZ NEPRAVDA HAMIS FALS "
    "YANLIŞ ЛОЖЬ ХИБНІСТЬ ΨΕΥΔΕΣ",
}
TRUTHS = {word: truth for truth, words in _TRUTHS.items() for word in words.split()}
"""What spreadsheets write for true and false, by their language."""
GAPS = {"", "na", "n/a", "nan", "<na>", "null", "none", "#n/a", "-", "?", "-1", "-1.0"}
STATUS = _any(
    "status state review verification validation qc qualitygrade",
    "(object)?(annotation|label|review|verification|validation|qc)?",
)
HIGH = _any("high certain sure definite confident", "(very)?")
"""In a column of confidence."""
PASSED = _any(
    "ok okay right good pass(ed)? done final complete(d)? correct(ed)? confirmed agreed? valid "
    "human manual expert research [✓✔✅]"
)
"""These mean yes in a column that is known to hold marks. Elsewhere they may be classes."""
STATUS_WORDS: dict[str, Status] = {
    **{status: status for status in STATUSES if status != "none"},
    **dict.fromkeys(("validated", "verified", "reviewed", "checked", "approved"), "label"),
    **dict.fromkeys(
        ("dubious", "doubtful", "uncertain", "unsure", "unconfirmed", "unreviewed", "unchecked",
         "unvalidated", "pending", "draft", "tentative", "needsreview", "toreview", "needsid",
         "notverified", "notreviewed"),
        "unverified",
    ),
    **dict.fromkeys(
        ("suggested", "predicted", "prediction", "auto", "automatic", "machine", "model", "guess"),
        "suggestion",
    ),
    **dict.fromkeys(("rejected", "discarded", "wrong", "incorrect"), "none"),
}  # fmt: skip
VERIFIED = _any(
    "verified validated reviewed checked confirmed approved correct",
    "(is|human|manually|expert|user|label|prediction)?",
    "(by.*)?",
)
UNSURE = _any("uncertain unsure doubtful dubious needsreview unverified", "(is)?")
WRONG = _any("wrong incorrect mislabell?ed", "(is)?")
PREDICTED = _any("predicted prediction auto automatic pseudo pseudolabel", "(is)?")
WHO = _any(
    "source origin method annotator (labell?ed|identified|classified|annotated|created)by",
    "(label|annotation|classification)?",
)
MACHINE = _any(
    "machine.* .*model.* computervision ai ml auto automat(ic|ed) predict.* .*classifier "
    ".*detector.* speciesnet.* algorithm pseudo.* yolo.* cnn clip "
    r"(resnet|efficientnet|mobilenet|vit|gpt|dino)[a-z]?\d.*"
)
PERSON = _any("person human manual expert")

# Folder names, as `key` gives them.
MASKS = _any("groundtruth gt masks annotations segmentations?")
"""Beside the splits, such a folder holds drawings of the images."""
SPLIT_WORD = r"train(?:ing|val)?|val(?:id(?:ation)?)?|test(?:ing)?|dev|eval(?:uation)?|pred|holdout"
UNLABELLED = _any("unlabell?ed unsorted tosort tolabel")
IMAGES = _any("images? imgs? jpe?gimages")
CONTAINER = _any(f"{IMAGES.pattern} data media files unknown")
"""A folder with no other beside it is no class if it has such a name."""
CARD_FOLDER = _any(
    r"dcim \d{3}(media|canon|eos.*|nikon|nc.*|nd\d+|msdcf|gopro|apple|andro|olymp|pana|fuji|"
    r"ek\d+|recnx|btcf|cudde|stlth|mfcam|sycam|dscim|photo)"
)
DATE_FOLDER = _any(r"(19|20)\d\d([01]\d([0-3]\d)?)? [0-3]\d[0-3]\d(19|20)\d\d")
SITE_WORD = _any(
    "site station location loc plot transect deployment camera cam trap patient slide batch "
    "session day week run"
)
SITE_FOLDER = _any(SITE_WORD.pattern, after=r"([a-z]?\d+[a-z]?|[a-rt-z])")
