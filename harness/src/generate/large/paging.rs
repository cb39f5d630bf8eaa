//! A recipe's rows in Parquet files of many row groups and pages.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::record_batch::RecordBatch;
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use recount_engine::Type;

use super::mark;
use crate::model::case::{ParquetFiles, Table};
use crate::support::Dice;

/// No table is cut into more row groups, or a row group into more pages.
const MOST_PARTS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Layout {
    files: usize,
    /// `None` for as many as there are.
    rows_in_a_group: Option<usize>,
    rows_in_a_page: Option<usize>,
    /// How many bytes a dictionary may take before the writer goes on without it.
    dictionary: Option<usize>,
    has_page_index: bool,
    has_bloom_filters: bool,
    /// Whether it has the second kind of page, and the delta encodings.
    is_version_2: bool,
}

const PLAIN: Layout = Layout {
    files: 1,
    rows_in_a_group: None,
    rows_in_a_page: None,
    dictionary: None,
    has_page_index: false,
    has_bloom_filters: false,
    is_version_2: false,
};

struct Paged {
    /// Without its files.
    table: Table,
    layout: Layout,
    /// The files' bytes, since each fresh database needs them again.
    encoded: OnceLock<Vec<Vec<u8>>>,
}

pub(super) fn put_in_files(dice: &mut Dice, table: &mut Table) {
    let rows = table.row_count();
    let mut part = |whole: usize| {
        let at_a_boundary = mark(dice, whole / 2);
        dice.pick(&[100, 1000, whole / 7, at_a_boundary, at_a_boundary]).max(whole / MOST_PARTS + 1)
    };
    let rows_in_a_group = part(rows);
    let layout = Layout {
        rows_in_a_group: Some(rows_in_a_group),
        rows_in_a_page: Some(part(rows_in_a_group)),
        files: dice.weighted(&[(6, 1), (2, 2), (2, 5)]),
        dictionary: dice.pick(&[None, Some(256), Some(1 << 20), Some(1 << 20)]),
        has_page_index: dice.chance(75),
        has_bloom_filters: dice.chance(25),
        is_version_2: dice.chance(30),
    };
    *table = laid_out(table.clone(), layout);
}

fn laid_out(table: Table, layout: Layout) -> Table {
    let paged = Paged { table: table.clone(), layout, encoded: OnceLock::new() };
    Table { files: Some(Arc::new(paged)), ..table }
}

impl Paged {
    fn encode(&self) -> Result<Vec<Vec<u8>>> {
        let (rows, layout) = (self.rows()?, self.layout);
        let statistics =
            if layout.has_page_index { EnabledStatistics::Page } else { EnabledStatistics::Chunk };
        let version = if layout.is_version_2 {
            WriterVersion::PARQUET_2_0
        } else {
            WriterVersion::PARQUET_1_0
        };
        let in_a_page = layout.rows_in_a_page.unwrap_or(rows.num_rows());
        let mut properties = WriterProperties::builder()
            .set_max_row_group_row_count(layout.rows_in_a_group)
            .set_data_page_row_count_limit(in_a_page)
            .set_write_batch_size(in_a_page)
            .set_dictionary_enabled(layout.dictionary.is_some())
            .set_dictionary_page_size_limit(layout.dictionary.unwrap_or(0))
            .set_statistics_enabled(statistics)
            .set_writer_version(version);
        if layout.has_bloom_filters {
            properties = properties.set_bloom_filter_enabled(true);
        }
        let options = ArrowWriterOptions::new().with_properties(properties.build());
        let in_a_file = rows.num_rows().div_ceil(layout.files);
        let file = |first: usize| {
            let options = options.clone().with_skip_arrow_metadata(true);
            let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options)?;
            writer.write(&rows.slice(first, in_a_file.min(rows.num_rows() - first)))?;
            Ok(writer.into_inner()?)
        };
        (0..rows.num_rows()).step_by(in_a_file).map(file).collect()
    }

    /// With an INTEGER in 32 bits, as it is declared.
    fn rows(&self) -> Result<RecordBatch> {
        let output = self.table.worked_out()?;
        let all = concat_batches(&output.batches()[0].schema(), output.batches())?;
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (column, array) in self.table.columns.iter().zip(all.columns()) {
            let is_narrow = column.ty == Type::Integer && !column.is_wide();
            let ty = if is_narrow { &DataType::Int32 } else { array.data_type() };
            fields.push(Field::new(&column.name, ty.clone(), true));
            arrays.push(cast(array, ty)?);
        }
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
    }

    /// What may be odd about the layout, each with the layout that is without it.
    fn oddities(&self) -> impl Iterator<Item = (&'static str, Layout)> {
        let own = self.layout;
        let all = [
            ("several files", Layout { files: PLAIN.files, ..own }),
            ("many row groups", Layout { rows_in_a_group: None, ..own }),
            ("many pages", Layout { rows_in_a_page: None, ..own }),
            ("dictionary", Layout { dictionary: None, ..own }),
            ("page index", Layout { has_page_index: false, ..own }),
            ("Bloom filters", Layout { has_bloom_filters: false, ..own }),
            ("version 2 pages", Layout { is_version_2: false, ..own }),
        ];
        all.into_iter().filter(move |(_, without)| *without != own)
    }
}

impl ParquetFiles for Paged {
    fn write(&self, folder: &Path) -> Result<()> {
        if self.encoded.get().is_none() {
            _ = self.encoded.set(self.encode()?);
        }
        for (number, bytes) in self.encoded.get().into_iter().flatten().enumerate() {
            std::fs::write(folder.join(format!("{number}.parquet")), bytes)?;
        }
        Ok(())
    }

    fn simpler(&self) -> Vec<Table> {
        let narrower = (0..self.table.columns.len()).filter(|_| self.table.columns.len() > 1);
        let narrower = narrower.rev().map(|at| {
            let mut table = self.table.clone();
            table.drop_column(at);
            table
        });
        let tables = self.table.simpler_recipes().into_iter().chain(narrower);
        let layouts = [PLAIN].into_iter().chain(self.oddities().map(|(_, without)| without));
        [self.table.clone()]
            .into_iter()
            .chain(tables.map(|table| laid_out(table, self.layout)))
            .chain(layouts.map(|layout| laid_out(self.table.clone(), layout)))
            .collect_vec()
    }

    fn varied(&self, dice: &mut Dice) -> Table {
        let more = 1 + dice.below(100) as i64;
        let longer = self.table.with_recipe(|recipe| {
            recipe.numbers = *recipe.numbers.start()..=recipe.numbers.end() + more;
        });
        laid_out(longer, self.layout)
    }

    fn weight(&self) -> usize {
        1 + self.oddities().count()
    }

    fn traits(&self) -> Vec<&'static str> {
        self.oddities().map(|(name, _)| name).collect()
    }

    fn mixes_schemas(&self) -> bool {
        false
    }
}

impl fmt::Debug for Paged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.fmt(f)
    }
}
