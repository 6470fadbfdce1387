from overread_preprocess.handler import Preprocess
from overread_runtime.worker import serve

serve("preprocess", Preprocess)
