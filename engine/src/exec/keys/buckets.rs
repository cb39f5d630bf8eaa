//! Rows, listed by the number of their key.

use std::ops::Range;

use crate::exec::batch::NONE;

pub struct Buckets {
    /// Where each key's rows start, and then where the last key's end.
    starts: Vec<u32>,
    /// In ascending order within a key.
    pub rows: Vec<u32>,
}

impl Buckets {
    /// Takes each row's number, below `keys`. A row with [`NONE`] is left out.
    pub fn new(numbers: &[u32], keys: usize) -> Buckets {
        let listed = || numbers.iter().enumerate().filter(|(_, number)| **number != NONE);
        let mut starts = vec![0; keys + 1];
        listed().for_each(|(_, number)| starts[*number as usize] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut rows = vec![0; total as usize];
        for (row, number) in listed().rev() {
            let start = &mut starts[*number as usize];
            *start -= 1;
            rows[*start as usize] = row as u32;
        }
        Buckets { starts, rows }
    }

    /// Where in `rows` that key's are.
    pub fn span(&self, number: u32) -> Range<u32> {
        self.starts[number as usize]..self.starts[number as usize + 1]
    }

    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    /// Leaves each key the rows that `choose` adds to the list, given all of its own.
    pub fn thinned(&self, mut choose: impl FnMut(&[u32], &mut Vec<u32>)) -> Buckets {
        let mut thinned = Buckets { starts: vec![0], rows: Vec::new() };
        for span in self.spans() {
            choose(&self.rows[span], &mut thinned.rows);
            thinned.starts.push(thinned.rows.len() as u32);
        }
        thinned
    }
}
