"""Arrays, answers and refusals to and from the classify contract's messages."""

from dataclasses import fields

import numpy as np

from overread.answers import Answers
from overread.arrays import Array
from overread.errors import OverreadError
from overread_runtime.outages import Outage
from overread_runtime.record.database import Conflict
from overread_runtime.stubs.classify_pb2 import AnswerResponse, Matrix, Refusal

MESSAGE_LIMITS = [("grpc.max_receive_message_length", 2**30), ("grpc.max_send_message_length", 2**30)]


_MATRICES = [field.name for field in fields(Answers) if field.name != "reasons"]


def pack_matrix(array: Array) -> Matrix:
    return Matrix(rows=array.shape[0], columns=array.shape[1], values=array.astype("<f8").tobytes())


def unpack_matrix(matrix: Matrix) -> Array:
    return np.frombuffer(matrix.values, "<f8").reshape(matrix.rows, matrix.columns)


def pack_answers(answers: Answers) -> AnswerResponse:
    return AnswerResponse(**{name: pack_matrix(getattr(answers, name)) for name in _MATRICES}, reasons=answers.reasons)


def unpack_answers(response: AnswerResponse) -> Answers:
    return Answers(
        **{name: unpack_matrix(getattr(response, name)) for name in _MATRICES}, reasons=dict(response.reasons)
    )


def pack_refusal(error: OverreadError) -> Refusal:
    wait_s = error.retry_after_s if isinstance(error, Outage) else 0
    return Refusal(code=error.code, status=error.status, detail=str(error), retry_after_s=wait_s)


def unpack_refusal(refusal: Refusal) -> OverreadError:
    kind = Outage if refusal.retry_after_s else Conflict if refusal.code == Conflict.code else OverreadError
    error = kind(refusal.detail)
    vars(error).update(code=refusal.code, status=refusal.status, retry_after_s=refusal.retry_after_s)
    return error
