// Values go the way that their keys went, once every thread has read those.
let value_# = from_values[min(index_#, $length - 1u)];
workgroupBarrier();
staged[slot_#] = Cell(value_#);
workgroupBarrier();
if out_# < filled { to_values[place_#] = as_value(staged[out_#]); }
