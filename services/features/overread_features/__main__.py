from overread_features.handler import Features
from overread_runtime.worker import serve

serve("features", Features)
