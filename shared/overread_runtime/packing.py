"""Arrays and answers to and from the classify contract's messages."""

import numpy as np

from overread.answers import Answers
from overread.arrays import Array
from overread_runtime.stubs.classify_pb2 import AnswerResponse, Matrix

MESSAGE_LIMITS = [("grpc.max_receive_message_length", 2**28), ("grpc.max_send_message_length", 2**28)]


def pack_matrix(array: Array) -> Matrix:
    return Matrix(columns=array.shape[1], values=array.astype("<f8").tobytes())


def unpack_matrix(matrix: Matrix) -> Array:
    return np.frombuffer(matrix.values, "<f8").reshape(-1, matrix.columns)


def pack_answers(answers: Answers) -> AnswerResponse:
    return AnswerResponse(
        probabilities=pack_matrix(answers.probabilities),
        plausible=pack_matrix(answers.plausible),
        neighbours=pack_matrix(answers.neighbours),
        similarities=pack_matrix(answers.similarities),
        reasons=answers.reasons,
    )


def unpack_answers(response: AnswerResponse) -> Answers:
    return Answers(
        probabilities=unpack_matrix(response.probabilities),
        plausible=unpack_matrix(response.plausible).astype(bool),
        neighbours=unpack_matrix(response.neighbours).astype(int),
        similarities=unpack_matrix(response.similarities),
        reasons=dict(response.reasons),
    )
