//! Cases on which recount's own oracles fail. They are to-dos of ours, and no findings.

use std::path::Path;

use anyhow::Result;

use crate::judge::oracle::{Oracle, Verdict};
use crate::model::case::Case;
use crate::shrink::{Extent, Shrinker};
use crate::slt::{self, Writer};
use crate::support::{files, interrupt};

pub(crate) const FOLDER: &str = "disputed";

/// Shrinks the case and saves it with the reference interpreter's answer.
pub(super) fn save(oracle: &mut Oracle, case: Case, out: &Path) -> Result<()> {
    let mut verdict = oracle.judge(&case);
    let mut shrinker = Shrinker::new(case, Extent::Whole);
    // An invalid case stays as it is, since nearly any step would keep it invalid.
    while matches!(verdict, Verdict::Disputed(..))
        && !interrupt::requested()
        && let Some(candidate) = shrinker.propose()
    {
        if let disputed @ Verdict::Disputed(..) = oracle.judge(&candidate) {
            shrinker.accept(candidate);
            verdict = disputed;
        }
    }
    let (case, mut file) = (shrinker.best(), Writer::new());
    case.setup().iter().for_each(|sql| _ = file.statement(sql));
    match verdict {
        Verdict::Disputed(expected, rows) => {
            let rows: Vec<Vec<_>> =
                rows.iter().map(|row| row.iter().map(slt::plain).collect()).collect();
            file.comment(&format!(
                "The answer is the reference interpreter's. SQLite gives {rows:?}."
            ));
            expected.write(case, &mut file);
        }
        Verdict::Invalid(cause) => {
            file.comment(&format!("The reference interpreter says: {cause}"))
                .statement(case.query());
        }
        _ => return Ok(()),
    }
    let folder = out.join(FOLDER);
    std::fs::create_dir_all(&folder)?;
    let path = folder.join(format!("{}.slt", case.id("")));
    if path.exists() { Ok(()) } else { files::write_atomically(&path, file.finish()) }
}
