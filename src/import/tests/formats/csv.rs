use tracedrop_base::Role;
use tracedrop_database::Database;

use crate::support::*;

/// The header, then each row as SQL literals.
fn table(text: &str) -> Vec<String> {
    let trace = open(text);
    let database =
        Database::open(trace.sources[0].database.as_ref().unwrap_or_else(|| panic!("no table in {text:?}"))).unwrap();
    let statement = database.prepare("select * from file").unwrap();
    let names: Vec<_> = statement.column_names().collect();
    let literals: Vec<_> = names.iter().map(|name| format!("quote(\"{name}\")")).collect();
    let mut rows = database.prepare(&format!("select {} from file", literals.join(" || ' ' || "))).unwrap();
    let rows = rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap);
    [names.join(" ")].into_iter().chain(rows).collect()
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    for text in [
        "name,ms,n\na,1.5,1200\nb,NaN,-2\n",
        "\u{feff}name;ms;n\r\na;1,5;1.200\r\n;;\r\nb;;-2",
        "Report of Monday,,\n\n\"name\",\"ms\",\"n\"\n\"a\",\"1.50\",\"1,200\"\nb,N/A,-2\n",
        "# made by a tool\nname\tms\tn\na\t 1.5 \t1200\nb\t\t-2\n",
        "name,ms,n,\na,1.5,1200,\nb,,-2,\n",
        "name,ms,n\na,1.5,1200,\nb,,-2,\n",
        "name,ms,n,\na,1.5,1200\nb,,-2\n",
        "Step,Figures,\nname,ms,n\na,1.5,1200\nb,,-2\n",
    ] {
        assert_eq!(table(text), ["name ms n", "'a' 1.5 1200", "'b' NULL -2"], "{text}");
    }
}

#[test]
fn a_table_whose_rows_end_in_a_word_and_a_number_is_no_folded_stacks() {
    assert_eq!(table("ms;where\n15;rank 0\n20;rank 1\n"), ["ms where", "15 'rank 0'", "20 'rank 1'"]);
}

#[test]
fn codes_and_huge_numbers_stay_text_and_names_become_unique() {
    assert_eq!(
        table("id,ID,,n\n007,18446744073709551615,=1+1,9007199254740993\n8,1,x,2\n"),
        ["id ID_2 column_3 n", "'007' '18446744073709551615' '=1+1' 9007199254740993", "'8' '1' 'x' 2"]
    );
    assert_eq!(table("1,2.5\n3,4\n"), ["column_1 column_2", "1 2.5", "3 4.0"]);
}

#[test]
fn a_few_odd_cells_leave_a_column_numbers_and_keep_their_text() {
    let text = "name,ms,ms_text\na,1.5,x\nb,timeout,y\nc,,z\nd,20,w\n";
    assert_eq!(
        table(text),
        [
            "name ms ms_text ms_text_2",
            "'a' 1.5 'x' NULL",
            "'b' NULL 'y' 'timeout'",
            "'c' NULL 'z' NULL",
            "'d' 20.0 'w' NULL"
        ]
    );
    assert_eq!(problems(&open(text)), ["1 odd_cell"]);
    assert_eq!(table("n;ms\n1;1,5\n2;2.5\n3;3,5\n")[1..], ["1 1.5 NULL", "2 NULL '2.5'", "3 3.5 NULL"]);

    let with_words = |count| format!("n,ms\n{}{}1,5\n", "1,5\n".repeat(29), "2,late\n".repeat(count));
    assert_eq!(table(&with_words(3))[1], "1 5 NULL");
    assert_eq!(table(&with_words(4))[1], "1 '5'");
    let postcodes = format!("n,code\n{}2,02134\n", "1,94110\n".repeat(30));
    assert_eq!(table(&postcodes)[31], "2 '02134'");
}

#[test]
fn ambiguous_numbers_are_not_guessed() {
    let text = "n;size\n1;1,234\n2;5,678\n";
    assert_eq!(table(text), ["n size", "1 '1,234'", "2 '5,678'"]);
    assert_eq!(problems(&open(text)), ["1 ambiguous_numbers"]);
}

#[test]
fn a_ragged_row_loses_no_cell() {
    let text = format!("a,b\n{}3,4,5\n6\n", "1,2\n".repeat(10));
    assert_eq!(table(&text)[11..], ["3 4 5", "6 NULL NULL"]);
    assert_eq!(problems(&open(text)), ["2 ragged_row"]);
}

#[test]
fn units_totals_and_remarks_are_no_data_and_are_quoted_in_a_notice() {
    let rows = "1;a;1,5\n".repeat(10);
    let clean = table(&format!("id;name;time\n{rows}"));
    for (units, footer, kind, quoted) in [
        (";;ms\n", "", "unit_row", ";;ms"),
        ("-;-;-\n", "", "unit_row", "-;-;-"),
        ("", "Total:;;15,0\r\n;;\r\n", "total_row", "Total:;;15,0"),
        ("", "(10 rows)\n", "remark_row", "(10 rows)"),
    ] {
        let text = format!("id;name;time\n{units}{rows}{footer}");
        assert_eq!(table(&text), clean, "{kind}");
        let trace = open(&text);
        let found = trace.sources[0].problems.list();
        assert!(matches!(found, [only] if only.kind == kind && only.message.ends_with(quoted)), "{found:?}");
    }
}

#[test]
fn a_long_table_keeps_its_quoted_lines_its_late_types_and_its_total() {
    const ROWS: usize = 40_000;
    let ms = |row: usize| if row == ROWS - 9000 { "2.5" } else { "2" };
    let rows: String = (0..ROWS).map(|row| format!("\"line\r\n{row}\",{}\r\n", ms(row))).collect();
    let text = format!("name,ms\r\n{rows}Total,{}.5\r\n{}", 2 * ROWS, ",\r\n".repeat(100_000));
    let expected = (0..ROWS).map(|row| format!("'line\r\n{row}' {:?}", ms(row).parse::<f64>().unwrap()));
    assert!(table(&text)[1..] == Vec::from_iter(expected));
    let trace = open(&text);
    assert_eq!(problems(&trace), ["1 total_row"]);
    assert_eq!(trace.sources[0].problems.list()[0].first_offset, text.find("Total").map(|at| at as u64));
}

#[test]
fn rows_that_only_look_like_units_totals_or_remarks_are_data() {
    assert_eq!(table("step,ms\na,failed\nb,1\nc,2\n")[1], "'a' NULL 'failed'");
    assert_eq!(table("figure,value\nmin,1\nmax,4\nsum,9\n")[3], "'sum' 9");
    assert_eq!(table("n,note\n1,a\n2,\"b\nc\"\n")[2], "2 'b\nc'");
}

#[test]
fn a_stray_nul_does_not_hide_a_table() {
    assert_eq!(table("name,n\na\0,1\nb,2\n")[2], "'b' 2");
}

#[test]
fn prose_is_no_table() {
    assert!(matches!(open("First, we record.\nThen, we look.\nLast, we fix.\n").sources[0].role, Role::Skipped(_)));
}

#[test]
fn a_header_alone_is_told_that_it_has_no_rows() {
    let trace = open_files(vec![("steps.CSV", tracedrop_model::Bytes::new(b"name,ms,n\n".to_vec()))]);
    assert!(trace.sources[0].role.refusal().unwrap().contains("no rows of data"));
}
