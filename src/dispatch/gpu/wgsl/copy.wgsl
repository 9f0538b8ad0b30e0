// The source and the target of one unit of the copy that `table` describes.
fn locate(unit: u32, blocks: u32) -> vec2<u32> {
    var block = 0u;
    var beyond = blocks;
    while beyond - block > 1u {
        let middle = (block + beyond) / 2u;
        if table(2u * middle) <= unit {
            block = middle;
        } else {
            beyond = middle;
        }
    }
    let description = table(2u * block + 1u);
    var rest = unit - table(2u * block);
    var ends = vec2(table(description), table(description + 1u));
    for (var level = 1u; level <= table(description + 2u); level++) {
        let run = description + 3u * level;
        ends += (rest % table(run)) * vec2(table(run + 1u), table(run + 2u));
        rest /= table(run);
    }
    return ends;
}
