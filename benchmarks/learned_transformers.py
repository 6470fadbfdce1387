"""The peer's side of learned_speed.py: the same weights in plain transformers. It prints its seconds for each call."""

import sys
import time

import numpy as np
import torch
from transformers import AutoModel

torch.set_num_threads(1)
model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
pixels = (np.load(sys.argv[1]) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
batch, seconds = torch.from_numpy(pixels).float().permute(0, 3, 1, 2), []
with torch.inference_mode():
    for _ in range(4):
        start = time.process_time()
        patches = model(batch).last_hidden_state[:, 1:]
        seconds.append(time.process_time() - start)
np.save(sys.argv[1], patches.numpy())
print(min(seconds))
