//! Documents from the binlog of MySQL 8.4.2, each with the text that the server printed for it.

pub struct Fixture {
    pub name: &'static str,
    hex: &'static str,
    pub text: &'static str,
}

impl Fixture {
    pub fn binary(&self) -> Vec<u8> {
        hex::decode(self.hex).unwrap()
    }

    /// The document with each of its bits flipped in turn.
    pub fn damaged(&self) -> impl Iterator<Item = Vec<u8>> {
        let binary = self.binary();
        (0..8 * binary.len()).map(move |bit| {
            let mut copy = binary.clone();
            copy[bit / 8] ^= 1 << (bit % 8);
            copy
        })
    }
}

pub const FIXTURES: &[Fixture] = &[
    Fixture {
        name: "literals and integers",
        hex: "0209003700040000040100040200050080071f0009230006ffff082b000a2f0000800000ffffff7fffffffff00000100ffff\
              ffffffffffff",
        text: "[null, true, false, -32768, 32768, -2147483649, 65535, 65536, 18446744073709551615]",
    },
    Fixture {
        name: "nesting and escapes",
        hex: "0003004c0019000000190001001a000400021e000c2200003500736b22c3a9000004001269742773205c20f09fa6a6000809\
              0a0c0d1f010017000b000100020c006101000b0000070000000400",
        text: r#"{"": [], "s": "it's \\ 🦦\u0000\b\t\n\f\r\u001f", "k\"é": {"a": [{}]}}"#,
    },
    Fixture {
        name: "doubles",
        hex: "020a0072000b22000b2a000b32000b3a000b42000b4a000b52000b5a000b62000b6a00000000000000008000000000000010\
              400000901ec4bcd64200003426f56b0c4303eb2af2548b11431656e79eaf03d23cbc89d897b2d29c3c343333333333d33f01\
              00000000000000ffffffffffffefff",
        text: "[-0.0, 4.0, 100000000000000.0, 1e15, 1234567890123456.8, 0.000000000000001, 1e-16, 0.30000000000000004, 5e-324, -1.7976931348623157e308]",
    },
    Fixture {
        name: "decimals",
        hex: "02040039000f10000f1a000f22000f2700f6080a037ffffff3fe0bf606090993de4355f603010085f6101e0a8c149aa4350d\
              fb38d200bc614e09",
        text: "[-12.500, 0.333333333, 5, 12345678901234567890.0123456789]",
    },
    Fixture {
        name: "dates and times",
        hex: "02050045000f13000f1d000f27000f31000f3b000a080000000000bca5190c0800000000000000000b08e05ef8ff1ffeffff\
              0b08000000fb6e270000070820a107411042a519",
        text: r#"["2020-02-30", "0000-00-00 00:00:00.000000", "-30:00:00.500000", "630:59:59.000000", "2020-01-01 01:01:01.500000"]"#,
    },
    Fixture {
        name: "opaque values",
        hex: "0204005a000f10000f14000f19000f1e0010020005fe03610000fc0300ff270f3a6161616161616161616161616161616161\
              6161616161616161616161616161616161616161616161616161616161616161616161616161616161",
        text: r#"["base64:type16:AAU=", "base64:type254:YQAA", "base64:type252:AP8n", "base64:type15:YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh\nYQ=="]"#,
    },
    Fixture { name: "a bare scalar", hex: "0ff60403027ecd", text: "-1.50" },
];
