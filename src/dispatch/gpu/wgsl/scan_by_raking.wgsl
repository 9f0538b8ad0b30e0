// Each raking thread scans one segment of the grid in place, and leaves its total for the others.
fn NAME(value: VALUE) -> PAIR {
    let segment = thread / SEGMENT;
    let placement = segment * STRIDE + thread % SEGMENT;
    NAME_grid[placement] = value;
    workgroupBarrier();
    if thread < RAKERS {
        var raked = IDENTITY;
        for (var cell = 0u; cell < SEGMENT && thread * SEGMENT + cell < THREADS; cell++) {
            let next = NAME_grid[thread * STRIDE + cell];
            NAME_grid[thread * STRIDE + cell] = raked;
            raked = JOIN(raked, next);
        }
        NAME_totals[thread] = raked;
    }
    workgroupBarrier();
    var before = IDENTITY;
    var total = IDENTITY;
    for (var other = 0u; other < RAKERS; other++) {
        if other == segment {
            before = total;
        }
        total = JOIN(total, NAME_totals[other]);
    }
    before = JOIN(before, NAME_grid[placement]);
    workgroupBarrier();
    return PAIR(before, total);
}
