fn entry(number: u32) -> Position {
    return Position(table(number));
}

// The source and the target of one unit of the copy that `table` describes.
fn locate(unit: Position, blocks: u32) -> vec2<Position> {
    var block = 0u;
    var beyond = blocks;
    while beyond - block > 1u {
        let middle = (block + beyond) / 2u;
        if entry(2u * middle) <= unit {
            block = middle;
        } else {
            beyond = middle;
        }
    }
    let description = u32(table(2u * block + 1u));
    var rest = unit - entry(2u * block);
    var ends = vec2(entry(description), entry(description + 1u));
    for (var level = 1u; level <= u32(table(description + 2u)); level++) {
        let run = description + 3u * level;
        ends += (rest % entry(run)) * vec2(entry(run + 1u), entry(run + 2u));
        rest /= entry(run);
    }
    return ends;
}
