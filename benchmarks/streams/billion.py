"""Fill Bloom filters with a billion items: python -m benchmarks.streams.billion. It needs 6 GB."""

import time

from pyminer.streams import BloomFilter

N = 10**9

if __name__ == "__main__":
    print("| error_rate | bytes | seconds to fill | error_rate_ | strangers claimed, of 10^8 |")
    print("|--:|--:|--:|--:|--:|")
    for rate in (0.1, 1e-9):
        start = time.perf_counter()
        seen = BloomFilter(N, error_rate=rate).fit(range(N))
        seconds = time.perf_counter() - start
        assert seen.query(range(0, N, 20)).all()
        claimed = seen.query(range(N, N + 10**8)).sum()
        print(
            f"| {rate} | {seen.nbytes:,} | {seconds:.1f} | {seen.error_rate_:.4g} | {claimed:,} |"
        )
