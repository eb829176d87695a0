//! The grammar of operators, from the loosest (`OR`) to the tightest (`::`).

use sqlparser::tokenizer::{Location, Token};

use super::{MAX_DEPTH, Node, Op, Quoting, Tokens};
use crate::expr::{Arithmetic, Function};
use crate::{Comparison, Error, Result, Scalar};

impl Node {
    pub fn parse(text: &str, quoting: Quoting) -> Result<Self> {
        let mut tokens = Tokens::new(text, quoting)?;
        let node = tokens.expression()?;
        match tokens.peek(0) {
            Token::EOF => Ok(node),
            _ => Err(tokens.expected("an operator or the end")),
        }
    }
}

impl Tokens {
    pub(super) fn expression(&mut self) -> Result<Node> {
        self.nested(|tokens| {
            tokens.chain(Op::Or, "or", |t| t.chain(Op::And, "and", Self::negation))
        })
    }

    /// Makes a node, unless it would be too deep to walk.
    pub(super) fn node(&self, op: Op, args: Vec<Node>, at: Location) -> Result<Node> {
        let node = Node::new(op, args, at);
        if node.depth > MAX_DEPTH { Err(self.too_deep()) } else { Ok(node) }
    }

    /// Operands joined by `word`, as one flat node however many there are.
    fn chain(
        &mut self,
        op: Op,
        word: &str,
        operand: fn(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        let first = operand(self)?;
        if self.word(0).as_deref() != Some(word) {
            return Ok(first);
        }
        let at = first.at;
        let flat = |node: Node| if *node.op == op { node.args } else { vec![node] };
        let mut args = flat(first);
        while self.take_words(word) {
            args.extend(flat(operand(self)?));
        }
        self.node(op, args, at)
    }

    fn negation(&mut self) -> Result<Node> {
        let at = self.location();
        if self.take_words("not") || self.take(&Token::ExclamationMark) {
            let inner = self.nested(Self::negation)?;
            return self.node(Op::Not, vec![inner], at);
        }
        let value = self.sum()?;
        let mut tested = self.comparison(value)?;
        while self.take_words("is") {
            tested = self.is(tested)?;
        }
        Ok(tested)
    }

    fn negated_if(&self, negated: bool, node: Node) -> Result<Node> {
        let at = node.at;
        if negated { self.node(Op::Not, vec![node], at) } else { Ok(node) }
    }

    /// What follows `IS`.
    fn is(&mut self, value: Node) -> Result<Node> {
        let at = value.at;
        let mut negated = self.take_words("not");
        let (op, args) = if self.take_words("null") || self.take_words("unknown") {
            (Op::IsNull, vec![value])
        } else if self.take_words("true") {
            (Op::IsTrue, vec![value])
        } else if self.take_words("false") {
            (Op::IsTrue, vec![self.negated_if(true, value)?])
        } else if self.take_words("distinct from") {
            negated = !negated;
            (Op::NotDistinct, vec![value, self.sum()?])
        } else {
            return Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM"));
        };
        self.negated_if(negated, self.node(op, args, at)?)
    }

    /// At most one comparison: `1 < x < 5` is refused, since it does not mean what it seems to.
    fn comparison(&mut self, value: Node) -> Result<Node> {
        let op = match self.peek(0) {
            Token::Eq | Token::DoubleEq => Op::Compare(Comparison::Eq),
            Token::Neq => Op::Compare(Comparison::Ne),
            Token::Lt => Op::Compare(Comparison::Lt),
            Token::LtEq => Op::Compare(Comparison::Le),
            Token::Gt => Op::Compare(Comparison::Gt),
            Token::GtEq => Op::Compare(Comparison::Ge),
            Token::Spaceship => Op::NotDistinct,
            _ => return self.membership(value),
        };
        self.advance();
        let (at, other) = (value.at, self.sum()?);
        self.node(op, vec![value, other], at)
    }

    /// An optional `[NOT] IN`, `BETWEEN` or `LIKE`.
    fn membership(&mut self, value: Node) -> Result<Node> {
        let at = value.at;
        let negated = self.take_words("not");
        let (op, args) = if self.take_words("in") {
            (Op::In, [value].into_iter().chain(self.arguments()?).collect())
        } else if self.take_words("between") {
            let low = self.sum()?;
            self.expect_words("and")?;
            (Op::Between, vec![value, low, self.sum()?])
        } else if self.take_words("like") {
            (Op::Like { pattern: self.pattern()?, ignore_case: false }, vec![value])
        } else if self.take_words("ilike") {
            (Op::Like { pattern: self.pattern()?, ignore_case: true }, vec![value])
        } else if let Some(word @ ("rlike" | "regexp" | "similar")) = self.word(0).as_deref() {
            let message = format!("{} is not supported", word.to_uppercase());
            return Err(self.locate(Error::unsupported(message)));
        } else if negated {
            return Err(self.expected("IN, BETWEEN or LIKE"));
        } else {
            return Ok(value);
        };
        self.negated_if(negated, self.node(op, args, at)?)
    }

    /// A `LIKE` pattern, rewritten so that its escape character is the backslash.
    fn pattern(&mut self) -> Result<String> {
        let pattern = self.string()?;
        if !self.take_words("escape") {
            return Ok(pattern);
        }
        let too_long = self.expected("one character");
        let escape = self.string()?;
        if escape.chars().count() > 1 {
            return Err(too_long);
        }
        let mut rewritten = String::new();
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            match c {
                _ if escape.contains(c) => rewritten.extend(['\\', chars.next().unwrap_or(c)]),
                '\\' => rewritten.push_str(r"\\"),
                _ => rewritten.push(c),
            }
        }
        Ok(rewritten)
    }

    pub(super) fn sum(&mut self) -> Result<Node> {
        self.left_to_right(Self::product, |token| match token {
            Token::Plus => Some(Op::Arithmetic(Arithmetic::Add)),
            Token::Minus => Some(Op::Arithmetic(Arithmetic::Subtract)),
            Token::StringConcat => Some(Op::Call(Function::Concat)),
            _ => None,
        })
    }

    fn product(&mut self) -> Result<Node> {
        self.left_to_right(Self::signed, |token| match token {
            Token::Mul => Some(Op::Arithmetic(Arithmetic::Multiply)),
            Token::Div => Some(Op::Arithmetic(Arithmetic::Divide)),
            Token::Mod => Some(Op::Arithmetic(Arithmetic::Remainder)),
            _ => None,
        })
    }

    fn left_to_right(
        &mut self,
        operand: fn(&mut Self) -> Result<Node>,
        operator: fn(&Token) -> Option<Op>,
    ) -> Result<Node> {
        let mut left = operand(self)?;
        while let Some(op) = operator(self.peek(0)) {
            let at = self.location();
            self.advance();
            let right = operand(self)?;
            left = self.node(op, vec![left, right], at)?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Result<Node> {
        let at = self.location();
        if self.take(&Token::Plus) {
            return self.nested(Self::signed);
        }
        // A sign before digits belongs to the literal, which then keeps all of them.
        if !matches!(self.peek(1), Token::Number(..)) && self.take(&Token::Minus) {
            let minus_one = Node::new(Op::Literal(Scalar::Int(-1)), Vec::new(), at);
            let args = vec![self.nested(Self::signed)?, minus_one];
            return self.node(Op::Arithmetic(Arithmetic::Multiply), args, at);
        }
        let mut value = self.operand()?;
        while self.take(&Token::DoubleColon) {
            let cast = Op::Cast(self.data_type()?);
            value = self.node(cast, vec![value], at)?;
        }
        Ok(value)
    }
}
