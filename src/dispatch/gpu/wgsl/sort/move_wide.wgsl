// Values do not fit in the slots, which instead say where each comes from and goes to.
workgroupBarrier();
staged[slot_#] = vec2(index_#, offsets[digit_#] + slot_#);
workgroupBarrier();
for (var unit = thread; unit < filled * VALUE_WORDS; unit += THREADS) {
    let ends = staged[unit / VALUE_WORDS] * VALUE_WORDS + unit % VALUE_WORDS;
    to_values[ends.y] = from_values[ends.x];
}
