//! A damaged file gives an error that names it.

use std::sync::Arc;

use arrow::array::{Decimal128Array, ListArray};
use arrow::datatypes::Int32Type;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterPropertiesBuilder, WriterVersion};
use recount_engine::ErrorKind;

use crate::folder::*;

fn file(properties: WriterPropertiesBuilder) -> Vec<u8> {
    let lists = [Some(vec![Some(1), None]), None, Some(vec![]), Some(vec![Some(2)])];
    let columns: Columns = vec![
        ("a", integers([Some(1), None, Some(3), Some(4)])),
        ("b", texts(&["a", "b", "a rather long text", ""])),
        ("c", doubles(&[0.0, f64::NAN, 1.0, 2.0])),
        ("d", Arc::new(Decimal128Array::from(vec![1, -1, 300, 4]))),
        ("e", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ];
    encode(columns, properties)
}

/// The message for a count over a good file and this one.
#[track_caller]
fn refusal(bad: &[u8]) -> String {
    let folder = Folder::new();
    folder.put("a-good.parquet", file(in_groups_of(2)));
    folder.put("b-bad.parquet", bad);
    let error = folder.try_rows("SELECT COUNT(*) FROM t").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::File);
    assert!(error.to_string().contains("b-bad.parquet"), "{error}");
    error.to_string()
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let file = file(in_groups_of(2));
    for length in (0..20).chain((20..file.len()).step_by(37)).chain(file.len() - 9..file.len()) {
        assert!(refusal(&file[..length]).contains("truncated"), "{length}");
    }
}

#[test]
fn a_footer_without_its_pages_is_refused() {
    let file = file(in_groups_of(2));
    assert!(refusal(&[b"PAR1", &file[footer(&file).start..]].concat()).contains("truncated"));
}

#[test]
fn a_garbled_footer_is_refused() {
    let mut file = file(in_groups_of(2));
    let place = footer(&file);
    file[place.clone()].fill(0xff);
    assert!(refusal(&file).contains("corrupt"));
    file[place.end..][..4].fill(0xff);
    assert!(refusal(&file).contains("longer than the file"));
}

#[test]
fn an_encrypted_file_is_refused() {
    let file = file(in_groups_of(2));
    let place = footer(&file);
    assert!(refusal(&[b"PARE", &file[4..place.end + 4], b"PARE"].concat()).contains("encrypted"));
    // A footer in plain text that ends with an `encryption_algorithm` of AES_GCM_V1.
    let algorithm = [0x1c, 0x1c, 0, 0];
    let length = (place.len() + algorithm.len()) as u32;
    let marked = [&file[..place.end - 1], &algorithm, &[0], &length.to_le_bytes(), b"PAR1"];
    assert!(refusal(&marked.concat()).contains("encrypted"));
}

/// Damages a file in so many seeded ways, and says how many of them were noticed.
fn mutate(original: &[u8], within: std::ops::Range<usize>, mutations: u64) -> usize {
    const QUERIES: [&str; 3] = [
        "SELECT COUNT(*), COUNT(e), MIN(a), MAX(b), MAX(c), MIN(d) FROM t",
        "SELECT COUNT(*) FROM t WHERE a > 0 OR b < 'b' OR c = 1 OR d IN (1, 4)",
        "SELECT a, b, c, d, e IS NULL FROM t",
    ];
    let folder = Folder::new();
    let is_noticed = |seed: &u64| {
        let mut state = *seed;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let mut file = original.to_vec();
        for _ in 0..=below(3) {
            let at = within.start + below(within.len());
            match below(4) {
                0 => file[at] ^= 1 << below(8),
                1 => file[at] = below(256) as u8,
                2 => file[at] = file[at].wrapping_add(2),
                // The greatest 32-bit length or count.
                _ => drop(file.splice(at..at + 5, [0xfe, 0xff, 0xff, 0xff, 0x0f])),
            }
        }
        folder.put("t.parquet", file);
        let errors: Vec<_> = QUERIES.iter().filter_map(|sql| folder.try_rows(sql).err()).collect();
        for error in &errors {
            // A column may also have lost its name or its type.
            let is_named =
                error.kind() == ErrorKind::File && error.to_string().contains("t.parquet");
            let is_other = !matches!(error.kind(), ErrorKind::File | ErrorKind::Internal);
            assert!(is_named || is_other, "seed {seed}: {error}");
        }
        !errors.is_empty()
    };
    (0..mutations).filter(is_noticed).count()
}

#[test]
fn no_change_to_a_footer_causes_a_panic() {
    let file = file(in_groups_of(2));
    assert!(mutate(&file, footer(&file), 3000) > 1000);
}

#[test]
fn no_change_to_a_page_causes_a_panic() {
    for properties in [
        in_groups_of(4),
        in_groups_of(4).set_compression(Compression::SNAPPY),
        in_groups_of(4)
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_dictionary_enabled(false),
    ] {
        let file = file(properties);
        assert!(mutate(&file, 4..footer(&file).start, 700) > 100);
    }
}

#[test]
fn no_count_in_a_page_exhausts_memory() {
    let deltas = || in_groups_of(4).set_dictionary_enabled(false);
    for properties in [
        in_groups_of(4),
        deltas().set_encoding(Encoding::DELTA_LENGTH_BYTE_ARRAY),
        deltas().set_encoding(Encoding::DELTA_BYTE_ARRAY),
        deltas().set_writer_version(WriterVersion::PARQUET_2_0),
    ] {
        let original =
            encode(vec![("a", texts(&["a", "ab", "a rather long text", ""]))], properties);
        let folder = Folder::new();
        folder.put("t.parquet", &original);
        assert_eq!(folder.rows("SELECT MAX(LENGTH(a)) FROM t"), "18");
        let is_refused_for_a_count = |at: &usize| {
            // Two thousand million as a count of Thrift's, and far more as one of a delta list.
            let huge = [&[0xfe, 0xff, 0xff, 0xff, 0x0f][..], &[0xff, 0xff, 0xff, 0xff, 0xff, 0x7f]];
            huge.into_iter().any(|count| {
                folder.put("t.parquet", [&original[..*at], count, &original[at + 1..]].concat());
                let error = folder.try_rows("SELECT a FROM t").err();
                error
                    .is_some_and(|error| error.to_string().contains("more values than it can have"))
            })
        };
        assert!((4..footer(&original).start).filter(is_refused_for_a_count).count() > 0);
    }
}
