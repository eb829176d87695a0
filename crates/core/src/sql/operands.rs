//! The grammar of operands: literals, columns, calls, `CASE` and `CAST`.

use arrow_schema::{DataType, TimeUnit};
use sqlparser::tokenizer::Token;

use super::{Node, Op, RESERVED, Tokens};
use crate::expr::Function;
use crate::scalar::parse_hex;
use crate::{ColumnPath, Error, Result, Scalar};

impl Tokens {
    pub(super) fn operand(&mut self) -> Result<Node> {
        let at = self.location();
        if self.take(&Token::LParen) {
            let inner = self.expression()?;
            return self.expect(&Token::RParen).map(|()| inner);
        }
        if let Some(value) = self.literal()? {
            return self.node(Op::Literal(value), Vec::new(), at);
        }
        let (op, args) = match self.word(0).as_deref() {
            Some("case") => self.case(),
            Some("select") => Err(self.locate(Error::unsupported("SELECT is not supported"))),
            Some(word) if RESERVED.contains(&word) => Err(self.expected("a column or a value")),
            Some(name) if self.peek(1) == &Token::LParen => self.call(name),
            _ => self.column().map(|path| (Op::Column(path), Vec::new())),
        }?;
        self.node(op, args, at)
    }

    fn column(&mut self) -> Result<ColumnPath> {
        let mut parts = vec![self.name().map_err(|_| self.expected("a column or a value"))?];
        while self.take(&Token::Period) {
            parts.push(self.name()?);
        }
        Ok(ColumnPath::new(parts))
    }

    fn literal(&mut self) -> Result<Option<Scalar>> {
        let value = match (self.peek(0), self.word(0).as_deref()) {
            (Token::Number(..) | Token::Minus, _) => return self.number().map(Some),
            (Token::SingleQuotedString(text) | Token::DoubleQuotedString(text), _) => text.into(),
            (Token::HexStringLiteral(hex), _) => {
                parse_hex(hex).ok_or_else(|| self.expected("pairs of hexadecimal digits"))?.into()
            }
            (_, Some("null")) => Scalar::Null,
            (_, Some("true")) => true.into(),
            (_, Some("false")) => false.into(),
            (_, Some("interval")) => return self.interval(),
            (_, Some(word))
                if matches!(self.peek(1), Token::SingleQuotedString(_))
                    && !RESERVED.contains(&word) =>
            {
                let data_type = self.data_type()?;
                return self.text_as(&data_type).map(Some);
            }
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(value))
    }

    fn number(&mut self) -> Result<Scalar> {
        let sign = if self.take(&Token::Minus) { "-" } else { "" };
        let number = match self.peek(0) {
            Token::Number(digits, _) => Scalar::parse_number(&format!("{sign}{digits}")),
            _ => None,
        };
        let number = number.ok_or_else(|| self.expected("a number"))?;
        self.advance();
        // Spark writes a literal's type after it in the constraints that it stores.
        if self.touches_previous() {
            ["y", "s", "f", "d", "bd"].into_iter().any(|suffix| self.take_words(suffix));
        }
        Ok(number)
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let (Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)) = self.peek(0)
        else {
            return Err(self.expected("text in single quotes"));
        };
        let text = text.clone();
        self.advance();
        Ok(text)
    }

    /// The quoted text of a literal such as `DATE '2024-03-01'`.
    fn text_as(&mut self, data_type: &DataType) -> Result<Scalar> {
        let at = self.location();
        let value = Scalar::String(self.string()?).typed(data_type);
        value.map_err(|error| error.context(super::tokens::position(at)))
    }

    /// `INTERVAL '2 days'`, `INTERVAL '2' DAY` or `INTERVAL 2 DAYS`. Otherwise it is a column's name.
    fn interval(&mut self) -> Result<Option<Scalar>> {
        let (Token::SingleQuotedString(amount) | Token::Number(amount, _)) = self.peek(1) else {
            return Ok(None);
        };
        let (at, mut text) = (self.location(), amount.clone());
        self.advance();
        self.advance();
        if !text.ends_with(char::is_alphabetic) {
            text = format!("{text} {}", self.name()?.to_lowercase());
        }
        let value = Scalar::String(text).typed(&DataType::Duration(TimeUnit::Nanosecond));
        value.map(Some).map_err(|error| error.context(super::tokens::position(at)))
    }

    /// Expressions in parentheses, with commas between them.
    pub(super) fn arguments(&mut self) -> Result<Vec<Node>> {
        self.expect(&Token::LParen)?;
        if self.take(&Token::RParen) {
            return Ok(Vec::new());
        }
        let args = self.list(Self::expression)?;
        self.expect(&Token::RParen).map(|()| args)
    }

    fn case(&mut self) -> Result<(Op, Vec<Node>)> {
        self.advance();
        let has_operand = self.word(0).as_deref() != Some("when");
        let mut args = if has_operand { vec![self.expression()?] } else { Vec::new() };
        self.expect_words("when")?;
        loop {
            args.push(self.expression()?);
            self.expect_words("then")?;
            args.push(self.expression()?);
            if !self.take_words("when") {
                break;
            }
        }
        let null = Node::new(Op::Literal(Scalar::Null), Vec::new(), self.location());
        args.push(if self.take_words("else") { self.expression()? } else { null });
        self.expect_words("end")?;
        Ok((Op::Case { has_operand }, args))
    }

    fn call(&mut self, name: &str) -> Result<(Op, Vec<Node>)> {
        let at = super::tokens::position(self.location());
        self.advance();
        let (op, args) = match name {
            "cast" | "extract" | "substring" => self.call_with_words(name)?,
            "if" => (Op::Case { has_operand: false }, self.arguments()?),
            "isnull" => (Op::IsNull, self.arguments()?),
            "isnotnull" => {
                let (at, args) = (self.location(), self.arguments()?);
                let inner = Some(self.node(Op::IsNull, args, at)?);
                (Op::Not, inner.into_iter().filter(|inner| inner.args.len() == 1).collect())
            }
            _ => (Op::Call(Function::named(name).map_err(|e| e.context(&at))?), self.arguments()?),
        };
        let arity = match &op {
            Op::Call(function) => function.arity(),
            Op::Case { .. } => 3..=3,
            _ => 1..=1,
        };
        if !arity.contains(&args.len()) {
            let message = format!("{at}: wrong number of arguments to {name}()");
            return Err(Error::invalid_input(message));
        }
        Ok((op, args))
    }

    /// `CAST(x AS type)`, `EXTRACT(part FROM x)` or `SUBSTRING(x FROM start FOR length)`.
    fn call_with_words(&mut self, name: &str) -> Result<(Op, Vec<Node>)> {
        self.expect(&Token::LParen)?;
        let call = if name == "extract" {
            let part = Function::named(&self.word(0).unwrap_or_default()).ok();
            let part = part.filter(|part| matches!(part, Function::Part(_)));
            let part = part.ok_or_else(|| self.expected("a part of a date, such as YEAR"))?;
            self.advance();
            self.expect_words("from")?;
            (Op::Call(part), vec![self.expression()?])
        } else if name == "cast" {
            let value = self.expression()?;
            self.expect_words("as")?;
            (Op::Cast(self.data_type()?), vec![value])
        } else {
            let mut args = self.list(Self::expression)?;
            for word in ["from", "for"] {
                if self.take_words(word) {
                    args.push(self.expression()?);
                } else {
                    break;
                }
            }
            (Op::Call(Function::Substring), args)
        };
        self.expect(&Token::RParen).map(|()| call)
    }
}
