// Each subgroup scans its own values, and leaves its total for the others.
fn NAME(value: VALUE) -> PAIR {
    var inclusive = value;
    for (var distance = 1u; distance < lanes; distance <<= 1u) {
        let earlier = SHUFFLE_UP(inclusive, distance);
        if lane >= distance {
            inclusive = JOIN(earlier, inclusive);
        }
    }
    let within = SHUFFLE_UP(inclusive, 1u);
    let subgroup = thread / lanes;
    if lane == lanes - 1u || thread == THREADS - 1u {
        NAME_totals[subgroup] = inclusive;
    }
    workgroupBarrier();
    var before = IDENTITY;
    var total = IDENTITY;
    for (var other = 0u; other * lanes < THREADS; other++) {
        if other == subgroup {
            before = total;
        }
        total = JOIN(total, NAME_totals[other]);
    }
    workgroupBarrier();
    if lane > 0u {
        before = JOIN(before, within);
    }
    return PAIR(before, total);
}
