"""Times 1,000 pairs of 2,048 features from Python, on a GPU: bench_pairs.py"""

import statistics
import time

import torch

import cudasift

PAIRS, ROWS = 1000, 2048

generator = torch.Generator("cuda").manual_seed(1)
sets = torch.randint(256, (2 * PAIRS, ROWS, 128), generator=generator, device="cuda").byte()
sets[1::2, ::2] = sets[::2, ::2]  # Half of the features have a match.
pairs = torch.arange(2 * PAIRS).reshape(PAIRS, 2).numpy()

for symmetric in (False, True):
    matcher, times = cudasift.Matcher("cuda", symmetric=symmetric), []
    for _ in range(20):
        start = time.perf_counter()
        matches = matcher.match_pairs_async(sets, pairs)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    print(
        f"symmetric={symmetric}: {1e6 * statistics.median(times) / PAIRS:.2f} microseconds and",
        f"{matches.count.float().mean():.0f} matches a pair, on {torch.cuda.get_device_name()}",
    )
