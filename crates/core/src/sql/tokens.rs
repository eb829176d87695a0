//! A cursor over SQL tokens, which knows where it is and how deep.

use std::fmt::Display;

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use crate::{Error, Result};

/// How deep SQL text may nest. It bounds the recursion of everything that walks the parsed text.
pub(crate) const MAX_DEPTH: usize = 64;

/// The two ways of quoting that are met in practice.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Quoting {
    /// `"a"` is a name, and a backslash is an ordinary character.
    Standard,
    /// `"a"` is a string, and a backslash in a string starts an escape.
    Spark,
}

impl Dialect for Quoting {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`' || (c == '"' && *self == Self::Standard)
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        *self == Self::Spark
    }

    fn ignores_wildcard_escapes(&self) -> bool {
        true
    }
}

pub(crate) struct Tokens {
    /// The tokens still to come, the next one last.
    rest: Vec<TokenWithSpan>,
    depth: usize,
    previous_end: Location,
}

impl Tokens {
    pub fn new(text: &str, quoting: Quoting) -> Result<Self> {
        let mut rest =
            Tokenizer::new(&quoting, text).tokenize_with_location().map_err(|error| {
                Error::invalid_input(error.message.to_lowercase()).context(position(error.location))
            })?;
        rest.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        let end = rest.last().map_or(Location::new(1, 1), |token| token.span.end);
        rest.push(TokenWithSpan::at(Token::EOF, end, end));
        rest.reverse();
        Ok(Self { rest, depth: 0, previous_end: Location::empty() })
    }

    /// The token that is `skip` places past the next.
    pub fn peek(&self, skip: usize) -> &Token {
        &self.rest[self.rest.len().saturating_sub(skip + 1)].token
    }

    pub fn location(&self) -> Location {
        self.rest[self.rest.len() - 1].span.start
    }

    /// Whether nothing, not even a space, lies between the last token and the next.
    pub fn touches_previous(&self) -> bool {
        self.previous_end == self.location()
    }

    pub fn advance(&mut self) {
        self.previous_end = self.rest[self.rest.len() - 1].span.end;
        self.rest.truncate((self.rest.len() - 1).max(1));
    }

    /// The unquoted word that is `skip` places past the next token, in lower case.
    pub fn word(&self, skip: usize) -> Option<String> {
        match self.peek(skip) {
            Token::Word(word) if word.quote_style.is_none() => Some(word.value.to_lowercase()),
            _ => None,
        }
    }

    pub fn take(&mut self, token: &Token) -> bool {
        let found = self.peek(0) == token;
        if found {
            self.advance();
        }
        found
    }

    /// Takes these lower-case words if they are all next.
    pub fn take_words(&mut self, words: &str) -> bool {
        let found = words.split(' ').enumerate().all(|(i, w)| self.word(i).as_deref() == Some(w));
        if found {
            words.split(' ').for_each(|_| self.advance());
        }
        found
    }

    pub fn expect(&mut self, token: &Token) -> Result<()> {
        // In a type, `>>` closes two brackets.
        if let (Token::Gt, Some(next)) = (token, self.rest.last_mut())
            && next.token == Token::ShiftRight
        {
            next.token = Token::Gt;
            return Ok(());
        }
        match (self.take(token), token) {
            (true, _) => Ok(()),
            (false, Token::EOF) => Err(self.expected("the end")),
            (false, _) => Err(self.expected(format!("`{token}`"))),
        }
    }

    pub fn expect_words(&mut self, words: &str) -> Result<()> {
        if self.take_words(words) { Ok(()) } else { Err(self.expected(words.to_uppercase())) }
    }

    /// Takes a name, quoted or not.
    pub fn name(&mut self) -> Result<String> {
        let Token::Word(word) = self.peek(0) else { return Err(self.expected("a name")) };
        let name = word.value.clone();
        self.advance();
        Ok(name)
    }

    /// Parses one or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses something one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn too_deep(&self) -> Error {
        self.locate(Error::limit_exceeded(format!("nested more than {MAX_DEPTH} levels deep")))
    }

    pub fn expected(&self, what: impl Display) -> Error {
        let found = match self.peek(0) {
            Token::EOF => "the end".to_owned(),
            token => format!("`{:.40}`", token.to_string()),
        };
        self.locate(Error::invalid_input(format!("expected {what}, found {found}")))
    }

    /// Says that the error is at the next token.
    pub fn locate(&self, error: Error) -> Error {
        error.context(position(self.location()))
    }
}

pub(crate) fn position(at: Location) -> String {
    match at.line {
        1 => format!("at character {}", at.column),
        line => format!("at line {line}, character {}", at.column),
    }
}
