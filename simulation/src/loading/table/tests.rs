//! Tables as people save them, and as they break.

use std::fs;

use super::{Row, Table};

const HEADER: &str = "x,y,z,vx,vy,vz\n";
const BODY: &str = "0.5,1.5,2,-3.25,0,1000\n4,5,6,7,8,9.5\n";
const VALUES: [[f64; 7]; 2] =
    [[0.5, 1.5, 2.0, -3.25, 0.0, 1000.0, 1.0], [4.0, 5.0, 6.0, 7.0, 8.0, 9.5, 1.0]];

fn read(bytes: impl AsRef<[u8]>, dimensions: usize) -> Result<(Table, Vec<Row>), String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("beam.csv");
    fs::write(&path, bytes).unwrap();
    let table = Table::open(&path, dimensions)?;
    let rows: Vec<_> = table.rows().unwrap().map(Result::unwrap).collect();
    assert_eq!(rows.len() as u64, table.count());
    Ok((table, rows))
}

fn values(bytes: impl AsRef<[u8]>, dimensions: usize) -> Vec<[f64; 7]> {
    let shown = String::from_utf8_lossy(bytes.as_ref());
    let (_, rows) = read(&bytes, dimensions).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    let flat =
        |Row { position: [x, y, z], velocity: [u, v, w], weight, .. }| [x, y, z, u, v, w, weight];
    rows.into_iter().map(flat).collect()
}

#[track_caller]
fn assert_refused(text: &str, dimensions: usize, expected: &str) {
    let Err(message) = read(text, dimensions) else { panic!("accepted:\n{text}") };
    assert!(message.contains("beam.csv") && message.contains(expected), "{message}\n{text}");
}

/// The same two particles, in many ways.
fn spellings() -> Vec<String> {
    let mut texts = Vec::new();
    for above in [
        "",
        HEADER,
        "X,Y,Z,V_x,Vy,VEL_Z\n",
        "# x,y,z,vx,vy,vz\n",
        "% columns: x y z vx vy vz\n# x and vx are at the same time\n",
        "\"x\",\"y\",\"z\",\"vx\",\"vy\",\"vz\"\n",
        "x [m],y (m),z/m,vx (m/s),vy [m s^-1],vz [m / s]\n",
        "x,y,z,vx,vy,vz\nm,m,m,m/s,m/s,m/s\n",
        "Electrons of run 12\n2\nx,y,z,vx,vy,vz\n",
        "Initial x and vx\nbox,1,2,3\n\nx,y,z,vx,vy,vz\n---------\n2\n",
        "Electrons at t = 0.5\nN = 2\n",
        "2 particles,,,,,\n,,,,,\n",
    ] {
        let plain = format!("{above}{BODY}");
        for separator in [",", ", ", ";", "\t", "\t\t", " \t", "   ", " | "] {
            let text = plain.replace(',', separator);
            if !separator.contains(',') {
                texts.push(text.replace('.', ","));
            }
            texts.push(text.replace('\n', &format!("{separator}\r\n")));
            texts.push(text.replace('\n', " # remark; with, marks\r\r"));
            texts.push(text);
        }
    }
    texts.extend(
        [
            "sep=;\nvz;vy;vx;z;y;x\n1000;0;-3,25;2;1,5;0,5\n9,5;8;7;6;5;4",
            "5.0D-01 +1.5d0 2. −3.25 0.0-103 1.0+003 ! Fortran\n4 5 6 7 8 .95E1\n\u{1a}",
            "\"0,5\",\"1,5\",2,\"-3,25\",0,\"1000\"\n\"# a, b\",,\n4,5,6,7,8,\"9,5\"\n",
            ",x,y,z,vx,vy,vz,label\n0,0.5,1.5,2,-3.25,0,1000,\"a,\"\"#b\"\n1,4,5,6,7,8,9.5,\n",
            "id\tx\ty\tz\tvx\tvy\tvz\n\t0.5\t1.5\t2\t-3.25\t0\t1000\na b\t4\t5\t6\t7\t8\t9.5\n",
        ]
        .map(String::from),
    );
    texts
}

#[test]
fn every_spelling_gives_the_same_particles() {
    for text in spellings() {
        assert_eq!(values(&text, 3), VALUES, "{text}");
    }
}

#[test]
fn byte_order_marks_and_latin_1_remarks_are_harmless() {
    let text = format!("\u{feff}{HEADER}{BODY}");
    assert_eq!(values(&text, 3), VALUES);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(values(text.encode_utf16().flat_map(order).collect::<Vec<_>>(), 3), VALUES);
    }
    assert_eq!(values([b"Temp\xe9rature\n# 5 \xb5s\n", BODY.as_bytes()].concat(), 3), VALUES);
}

#[test]
fn rows_know_their_lines_and_weights() {
    let (table, rows) = read("# c\r\nW x vx\r\n\r\n2.5 1.0-103 3\r0 4 5", 1).unwrap();
    assert!(table.has_weights() && table.warnings().is_empty());
    assert_eq!(
        rows[0],
        Row { line: 4, position: [1e-103, 0.0, 0.0], velocity: [3.0, 0.0, 0.0], weight: 2.5 }
    );
    assert_eq!((rows[1].line, rows[1].weight), (5, 0.0));
    assert!(!read(BODY, 3).unwrap().0.has_weights());
}

#[test]
fn fewer_dimensions_need_fewer_columns() {
    for (text, dimensions, expected) in [
        ("1 2", 1, [1, 0, 0, 2, 0, 0, 1]),
        ("Results of run 3\nv,x\n1,2", 1, [2, 0, 0, 1, 0, 0, 1]),
        ("1 2 3 4", 1, [1, 0, 0, 2, 3, 4, 1]),
        ("1 2 3 4", 2, [1, 2, 0, 3, 4, 0, 1]),
        ("1 2 3 4 5", 2, [1, 2, 0, 3, 4, 5, 1]),
        ("1 2 3 4 5 6 7", 2, [1, 2, 0, 4, 5, 6, 7]),
        ("x vz vx y\n1 2 3 4", 1, [1, 0, 0, 3, 0, 2, 1]),
    ] {
        assert_eq!(values(text, dimensions), [expected.map(f64::from)], "{text}");
    }
}

#[test]
fn whatever_is_ignored_or_assumed_gets_a_warning() {
    for (text, dimensions, expected) in [
        (",x,vx,px,y\n0,1,2,3,4", 1, "ignores column 1, which has no name, `px`, `y`"),
        ("1 2 3 4 5", 2, "read as `x y vx vy vz`"),
        (
            "2\n1e-3 0.6 2e-3 0.6 5e-3 1970\n3e-3 0 4e-3 -0.6 6e-3 1951",
            3,
            "read as `x y z vx vy vz`",
        ),
        ("1 2 3 4", 2, "read as `x y vx vy`"),
        ("q1 q2 q3 p1 p2 p3\n1 2 3 4 5 6", 3, "read as `x y z vx vy vz`"),
        ("1 5 5 5 5 5 5\n2 5 5 5 5 5 5\n3 5 5 5 5 5 5", 3, "the first column counts the rows"),
    ] {
        let warnings = read(text, dimensions).unwrap().0.warnings().join("\n");
        assert!(warnings.contains(expected), "{warnings}");
    }
}

#[test]
fn what_would_be_misread_is_refused() {
    let error = |text, dimensions| read(text, dimensions).err().unwrap();
    assert!(error("x u v w\n.1 4 5 6", 1).contains("`vx`"));
    assert!(error("# units: m, km/s\nx vx\n1 2", 1).contains("`km/s` is not converted"));
    assert!(read("# a 5 mm beam\n# units: m, m/s\nx vx\n1 2", 1).is_ok());
}

#[test]
fn a_broken_row_is_refused_wherever_it_stands() {
    for (row, expected) in [
        ("1,2,3,4,5,NaN", "vz = `NaN` is not finite"),
        ("1e999,2,3,4,5,6", "x = `1e999` is not finite"),
        ("1,2,,4,5,6", "z is empty"),
        ("\"1,2,3,4,5,6", "x = `\"1` is not a number"),
        ("1,\"2,3,4,5,6", "y = `\"2` is not a number"),
        ("#N/A,2,3,4,5,6", "x = `#N/A` is not a number"),
        ("1,2,3,4,5,1.#INF", "vz = `1.#INF` is not a number"),
        ("1,2,3,4,5,6 %", "vz = `6 %` is not a number"),
        ("1,2,3,4,5,1.0-2", "vz = `1.0-2` is not a number"),
        ("1.O,2.O,3.O,4.O,5.O,6.O", "x = `1.O` is not a number"),
        ("1,NA,NA,NA,NA,NA", "y = `NA` is not a number"),
        ("\"1,234.5\",2,3,4,5,6", "x = `1,234.5` has thousands separators"),
        ("1 234,2,3,4,5,6", "x = `1 234` has thousands separators"),
        ("1.5", "`1.5` has 1 column"),
    ] {
        for (above, below) in [("", BODY), (HEADER, BODY), (BODY, "")] {
            let line = above.lines().count() + 1;
            assert_refused(
                &format!("{above}{row}\n{below}"),
                3,
                &format!("line {line}: {expected}"),
            );
        }
    }
}

#[test]
fn an_ambiguous_table_is_refused() {
    for (text, expected) in [
        ("x vx wieght\n1 2 3", "line 1: there is `wieght` but no `weight`"),
        ("# x px\n1 2", "there is `px` but no `vx`"),
        ("x vx uy\n1 2 3", "there is `uy` but no `vy`"),
        ("a,b\n1,2", "the header has no `x`"),
        ("x vx V_X\n1 2 3", "`vx` and `V_X` both name vx"),
        ("x [mm] vx\n1 2", "the unit in `x [mm]` is not converted"),
        ("x,vx (km/s)\n1,2", "`vx (km/s)`"),
        ("x,vx/c\n1,2", "`vx/c`"),
        ("x in cm,vx\n1,2", "`x in cm`"),
        ("x vx\n# mm m/s\n1 2", "line 2: the unit in `mm`"),
        ("x vx w\n1 2 -3", "weight = `-3` is negative"),
        ("x,vx\n1,5,2,5", "has 4 columns, but the header on line 1 has 2"),
        ("# vx x w\n1 2", "has 2 columns, but the header on line 1 has 3"),
        ("1 2 3", "3 columns without a header are ambiguous"),
        ("1,234;2\n3;4,500", "line 1: the comma in `1,234` may mark decimals or thousands"),
        ("1,5;2\n3.5;4", "line 2: x = `3.5` differs in its decimal mark from `1,5` on line 1"),
        ("1 234\t5 678", "x = `1 234` has thousands separators"),
        ("3\n1 2\n3 4", "line 1: the count is 3, but the rows number 2"),
        ("1 2\nx vx\n3 4", "line 1: the row `1 2` is above the header"),
        ("x vx\n", "no rows"),
        ("", "no rows"),
        ("PK\u{3}\u{4}\0\0", "binary data"),
    ] {
        assert_refused(text, 1, expected);
    }
}

#[test]
fn limits_are_stated() {
    assert_refused(&"1".repeat(70_000), 1, "over 65536 bytes");
    assert_refused(&"1 ".repeat(1001), 1, "over 1000 columns");
    assert_refused(&("# remark\n".repeat(1001) + "1 2"), 1, "over 1000 lines");
    assert_eq!(values("# remark\n".repeat(1000) + BODY, 3), VALUES);
}

#[test]
fn a_file_must_be_there_and_stay_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("beam.csv");
    assert!(Table::open(folder.path(), 3).err().unwrap().contains("is a folder"));
    assert!(Table::open(&path, 3).err().unwrap().contains("no such file"));
    fs::write(&path, BODY).unwrap();
    let table = Table::open(&path, 3).unwrap();
    for changed in [String::new(), BODY.repeat(2)] {
        fs::write(&path, changed).unwrap();
        assert!(table.rows().unwrap().last().unwrap().unwrap_err().contains("changed"));
    }
}

#[test]
fn a_mutated_table_gives_sound_rows_or_a_short_message() {
    let texts = spellings();
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet = "0159.,;\t \n\r\"'#%!/[(-+eDxv=−\u{feff}\0".as_bytes();
    for _ in 0..2000 {
        let mut bytes = random.choice(&texts).unwrap().clone().into_bytes();
        for _ in 0..random.usize(1..6) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..4));
            bytes.splice(start..end, random.choice(alphabet).copied().filter(|_| random.bool()));
        }
        match read(&bytes, random.usize(1..=3)) {
            Ok((_, rows)) => assert!(rows.iter().all(|row| {
                row.weight >= 0.0 && row.position.iter().chain(&row.velocity).all(|v| v.is_finite())
            })),
            Err(message) => assert!(message.len() < 500 && !message.contains(char::is_control)),
        }
    }
}
