def rows_of(ratings):
    """Return Ratings as a list of tuples."""
    events = ratings.events
    columns = [
        ratings.users[events.user_codes],
        ratings.items[events.item_codes],
        events.ratings,
        events.times,
    ]
    return list(zip(*(column.tolist() for column in columns if column is not None), strict=True))
