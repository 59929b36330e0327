"""Tasks for workers under test, which must be able to import them."""

import itertools
import os
import time

from fewshot_studio.errors import InputError
from fewshot_studio.progress import Progress


def subject():
    return 12


def divide(number, progress, by):
    return number // by


def refuse(*_):
    raise InputError("Not that.")


def count_forever(_, progress):
    for done in itertools.count():
        progress(Progress("Counting", done))


def hang(_, progress):
    progress(Progress("Hanging"))
    time.sleep(600)


def crash(*_):
    os._exit(7)
