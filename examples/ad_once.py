"""Never show a user the same ad twice, with a Bloom filter of (user, ad) pairs.

The filter has no false negatives, so a repeat is impossible. Its only error is to hold back an ad
that the user has not seen, and error_rate bounds how often.
"""

import random
from collections import Counter

from pyminer.streams import BloomFilter

ADS = [f"ad {number}" for number in range(20)]  # the best paying first
shown = BloomFilter(capacity=100_000, error_rate=0.001)


def choose_ad(user):
    # add tells whether the pair was new, so one call both checks and records.
    return next((ad for ad in ADS if shown.add((user, ad))), None)


visits = random.Random(0).choices(range(5000), k=50_000)
log = Counter((user, choose_ad(user)) for user in visits)
impressions = [count for (_, ad), count in log.items() if ad is not None]
print(f"{sum(impressions):,} ads shown, {sum(impressions) - len(impressions)} of them repeats")
print(f"{shown.nbytes:,} bytes; {shown.error_rate_:.4%} of unseen ads are now held back")
