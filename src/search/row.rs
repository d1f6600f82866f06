//! The places of rows in their table, and how a batch of them is put in order.

/// Where a row lies in its table. Rows sort by page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub u64);

/// A word of a bitmap has so many bits, as a power of two.
const WORD: u32 = u64::BITS.ilog2();

impl Row {
    #[inline(always)]
    pub fn new(page: u32, item: u16) -> Self {
        Self(u64::from(page) << u16::BITS | u64::from(item))
    }

    #[inline(always)]
    pub fn page(self) -> u32 {
        (self.0 >> u16::BITS) as u32
    }

    #[inline(always)]
    pub fn item(self) -> u16 {
        self.0 as u16
    }
}

/// Sorts the rows. It may drop a second mention of a place, which VACUUM has given to a row that is too new
/// for the query.
///
/// The rows of a period mostly fill a stretch of pages, and then a bitmap sorts them with no comparison.
/// Otherwise each service's rows are mostly in order, and the stable sort merges such runs.
pub fn sort(rows: &mut Vec<Row>) {
    let mut first_page = u32::MAX;
    let mut last_page = 0;
    let mut all_items = 0;
    for row in rows.iter() {
        first_page = first_page.min(row.page());
        last_page = last_page.max(row.page());
        all_items |= row.item();
    }
    let item_bits = (u16::BITS - all_items.leading_zeros()).max(WORD);
    let pages = last_page.saturating_sub(first_page) as usize + 1;
    let words = pages << (item_bits - WORD);
    if words > rows.len() {
        return rows.sort();
    }

    let mut bitmap = vec![0_u64; words];
    for row in rows.drain(..) {
        let bit = ((row.page() - first_page) as usize) << item_bits | usize::from(row.item());
        bitmap[bit >> WORD] |= 1 << (bit % (1 << WORD));
    }
    for (number, mut word) in bitmap.into_iter().enumerate() {
        let first_bit = number << WORD;
        let page = first_page + (first_bit >> item_bits) as u32;
        let first_item = (first_bit % (1 << item_bits)) as u16;
        while word != 0 {
            rows.push(Row::new(page, first_item + word.trailing_zeros() as u16));
            word &= word - 1;
        }
    }
}
