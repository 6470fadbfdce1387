"""The pipelines that validation may choose from for vessels."""

from overread.classifiers import LDA, Logistic
from overread.modalities.vessels import GEOMETRY, GROUPS, SEGMENT_COLUMNS, VesselOptions
from overread.model import Model
from overread.reducers import Discriminants, InTurn, KMeansFilter, PartVotes, SubsetEnumeration
from overread.report.exhibits import Exhibit
from overread.study import Study
from overread.validation.search import Recipe, Shape
from overread.validation.spaces import variable_space

SELECTION = SubsetEnumeration(5)
PAPER = InTurn((KMeansFilter(), SELECTION, Discriminants()))


def search_space(options: VesselOptions, shape: Shape) -> list[Recipe]:
    """The photo's summaries, and the paper's votes of single segments, with its filter and without."""
    photos = variable_space("photo", Shape(shape.cases, shape.classes, len(GEOMETRY)))
    segments = []
    for reducer in (PAPER, InTurn((SELECTION, Discriminants()))):
        votes = PartVotes(len(SEGMENT_COLUMNS), len(GROUPS), reducer)
        segments += [Recipe("segments", votes, None, each) for each in (Logistic(C=0.05), LDA())]
    return {"photo": photos, "segments": segments}.get(options.unit or "", photos + segments)


def exhibits(model: Model, study: Study) -> list[Exhibit]:
    from overread.modalities.vessels.exhibits import segment_exhibits  # only a report needs Matplotlib

    return list(segment_exhibits(model, study, SELECTION, PAPER))
