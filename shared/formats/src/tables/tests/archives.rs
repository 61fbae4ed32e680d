use std::io::{self, Cursor, Read, Write};

use super::*;
use crate::collect::MemoryFile;
use crate::{Input, ReadOptions};

const LIST: &str = "sku,price\nB1,2\n";

pub fn zip(members: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_table_in_an_archive_is_read_and_located() {
    let members = [
        ("b.csv.gz", gzip("sku,stock\nB2,3\n")),
        ("a.csv", LIST.into()),
        ("__MACOSX/._a.csv", vec![0; 9]),
        ("x.jpg", vec![1]),
        ("readme.txt", "Hello".into()),
    ];
    let list = read(zip(&members));
    assert_eq!(list.lines(), ["B1||2|", "B2|||3"]);
    assert_eq!(list.reading.sections[0][usize::from(list.offers[1].place.section)], "b.csv.gz");
    assert!(list.reading.notes[0].starts_with("list/readme.txt was not read"));
    assert_eq!(read(gzip(LIST)).reading.sections, [Vec::<String>::new()]);
}

#[test]
fn a_damaged_or_endless_archive_is_refused() {
    for whole in [gzip(format!("sku,name,price,stock\n{}", filler(3000, "2"))), zip(&[("a.csv", LIST)])] {
        assert!(refusal(&whole[..whole.len() - 30]).contains("is damaged or cut off"));
    }
    assert!(refusal((0..5).fold(LIST.into(), |inner: Vec<u8>, _| gzip(inner))).contains("nested archives"));
    let mebibyte = gzip([0; 1 << 20]);
    let endless = [gzip("PK\x03\x04"), mebibyte.repeat(70)].concat();
    assert!(refusal(endless).contains("unpacks to more than the limit of 64 MiB"));
    assert!(refusal(zip(&[("x.jpg", "")])).contains("holds no data file"));
}

#[test]
fn a_failing_input_is_not_the_deliverys_fault() {
    struct Failing(Vec<u8>);
    impl Read for &Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
    impl Input for Failing {
        fn name(&self) -> &str {
            "list"
        }
        fn size(&self) -> u64 {
            self.0.len() as u64
        }
        fn open(&self) -> io::Result<Box<dyn Read + Send + '_>> {
            Ok(Box::new(self.0[..self.0.len() - 9].chain(self)))
        }
    }
    let rows = format!("sku,name,price,stock\n{}", filler(1500, "2"));
    let json = format!("[{}{{}}]", r#"{"sku": "B1", "price": 2},"#.repeat(3000));
    let stored = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    for file in [stored(&rows), rows.into_bytes(), json.into_bytes()] {
        let options = ReadOptions {
            mapping: &Mapping::default(),
            currency: None,
            remembered: None,
            scratch: &std::env::temp_dir(),
        };
        let outcome = crate::read(&[&Failing(file)], options, &mut Collected::default());
        assert!(
            matches!(&outcome, Err(ReadError::Io(error)) if error.kind() == io::ErrorKind::UnexpectedEof),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_packed_file_keeps_its_role_in_a_set() {
    let offers = "<КоммерческаяИнформация><ПакетПредложений><Предложения><Предложение><Ид>1</Ид><Наименование>Кран</Наименование>\
                  </Предложение></Предложения></ПакетПредложений></КоммерческаяИнформация>";
    let role = |file: &[u8]| crate::companion_role(&MemoryFile("file", file)).unwrap();
    assert!(role(offers.as_bytes()).is_some());
    assert_eq!(
        [role(&gzip(offers)), role(&zip(&[("offers.xml", offers)]))],
        [role(offers.as_bytes()), role(offers.as_bytes())]
    );
    assert_eq!(role(LIST.as_bytes()), None);
}
