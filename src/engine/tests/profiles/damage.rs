//! No damage to a file may panic, hang or lose the file from the list of sources.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::*;

const FILES: [&str; 6] = [
    "slow.perf.data.gz",
    "zstd.perf.data",
    "dwarf.perf.data.gz",
    "slow.perf-script-full.txt.gz",
    "bin/render-slow",
    "kallsyms.gz",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn damaged_files_are_listed(file in 0..FILES.len(), changes in prop::collection::vec(any::<(Index, u8, u8)>(), 1..40)) {
        let mut bytes = hotspots(FILES[file]);
        bytes.truncate(240_000);
        for (place, byte, how) in changes {
            // Headers and tables lie at both ends.
            let (length, near) = (bytes.len(), place.index(2000.min(bytes.len())));
            let at = [near, length - 1 - near, place.index(length)][usize::from(how % 3)];
            bytes[at..length.min(at + if how > 200 { 8 } else { 1 })].fill(if how > 230 { 0xff } else { byte });
        }
        let session = Session::new().add([(FILES[file], bytes)]);
        let session = session.add_hotspots(&[if file < 4 { "bin/render-slow" } else { "dwarf.perf.data.gz" }]);
        prop_assert_eq!(session.rows("SELECT count(*) FROM source"), ["2"]);
        session.rows("SELECT * FROM function_stats");
    }
}
