"""One rank of a validation: RANK FOLDER. It scores its share of FOLDER/skies.pt."""

import sys
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

from iblrender.torch import LightingMetric

if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    store = dist.FileStore(str(folder / "store"), 2)
    dist.init_process_group(
        "gloo", store=store, rank=rank, world_size=2, timeout=timedelta(minutes=5)
    )
    prediction, target = torch.load(folder / "skies.pt")
    metric = LightingMetric(scenes=["shadow"]).to(torch.bfloat16)
    outcomes = []
    # Unequal shares; then a rank that is given nothing.
    for shares in ([[0, 1], [2]], [[3, 4]]), ([[0, 1, 2, 3, 4]], []):
        metric.reset()
        for batch in shares[rank]:
            metric.update(prediction[batch], target[batch])
        outcomes.append(metric.compute())
    torch.save(outcomes, folder / f"{rank}.pt")
    dist.destroy_process_group()
