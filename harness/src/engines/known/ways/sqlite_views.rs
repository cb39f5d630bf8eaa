//! A table as a view that gives all rows of its copy, in words for which SQLite's planner has code
//! of its own.

use crate::engines::Way;

const COPY: &str = "CREATE TABLE {id}_base AS SELECT * FROM {table}";
const DROP: &str = "DROP TABLE {table}";

pub const WAYS: &[Way] = &[
    Way::reshaping(
        "a compound under COLLATE",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS SELECT {columns} FROM (SELECT rowid, * FROM {id}_base UNION SELECT rowid, * FROM {id}_base ORDER BY 1 COLLATE NOCASE LIMIT -1)",
        ],
    ),
    Way::reshaping(
        "a compound sorted by an expression",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS SELECT {columns} FROM (SELECT rowid + 0, * FROM {id}_base WHERE rowid % 2 UNION ALL SELECT rowid * 1, * FROM {id}_base WHERE NOT rowid % 2 ORDER BY rowid * 1 {DESC|ASC} LIMIT -1)",
        ],
    ),
    Way::reshaping(
        "a count of a compound",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS SELECT x.* FROM {id}_base AS x WHERE x.rowid * 2 <= (SELECT COUNT(*) FROM (SELECT {column} FROM {id}_base UNION ALL SELECT {other} FROM {id}_base))",
        ],
    ),
    Way::reshaping(
        "a window that extends another",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS SELECT {columns} FROM (SELECT *, COUNT(*) OVER v AS {id}_n FROM {id}_base WINDOW w AS (PARTITION BY {column}), v AS (w ORDER BY {other})) WHERE {id}_n > 0",
        ],
    ),
    Way::reshaping(
        "a recursion in an order",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < (SELECT COUNT(*) FROM {id}_base) ORDER BY 1 DESC) SELECT {id}_base.* FROM n CROSS JOIN {id}_base ON main.{id}_base.rowid = n.i + 0.0",
        ],
    ),
    Way::reshaping(
        "full joins with USING",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS SELECT {columns} FROM (SELECT rowid AS {id}_n FROM {id}_base WHERE rowid < 3) FULL JOIN (SELECT rowid AS {id}_n FROM {id}_base WHERE rowid > 1) USING ({id}_n) FULL JOIN (SELECT rowid AS {id}_n, * FROM {id}_base) USING ({id}_n) WHERE {id}_n > 0",
        ],
    ),
    Way::reshaping(
        "rows by a table-valued function",
        &[
            COPY,
            DROP,
            "CREATE VIEW {table} AS SELECT * FROM {id}_base WHERE rowid IN (SELECT value FROM json_each WHERE json IN ('[0]', (SELECT json_group_array(rowid ORDER BY rowid) FROM {id}_base)) LIMIT 1000000 OFFSET 0)",
        ],
    ),
    Way::reshaping(
        "a pattern on an index",
        &[
            COPY,
            DROP,
            "ALTER TABLE {id}_base ADD COLUMN {id}_tag TEXT COLLATE NOCASE DEFAULT 'k_1'",
            "CREATE INDEX {id}_tagged ON {id}_base ({id}_tag {DESC|ASC})",
            "CREATE VIEW {table} AS SELECT {columns} FROM {id}_base WHERE {id}_tag LIKE {'K%'|'k!_%' ESCAPE '!'}",
        ],
    ),
];
