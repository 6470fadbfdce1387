from overread_runtime.worker import serve
from overread_train.handler import Train

serve("train", Train)
