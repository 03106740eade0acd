//! Programs that rewrite a file from what it has: in place, or as a filter whose output then replaces the file.

use std::path::PathBuf;

use super::{
    Expression, How,
    options::Options,
    reader::Reader,
    rewriting::{Unit, perl, sed},
    words::Word,
};

/// How many programs back a filter's input is looked for.
const LONGEST_CHAIN: usize = 8;

/// A program that has run, and may have been one of a filter.
pub struct Stage {
    inputs: Vec<PathBuf>,
    expression: Expression,
}

impl Reader {
    /// `expression` is nothing for a program whose rules are not read. Its own words then stand for what it prints.
    pub fn note_stage(&mut self, arguments: &[Word], input: Option<&Word>, expression: Option<Expression>) {
        let operands = || arguments.iter().filter(|word| !word.text.starts_with('-'));
        let inputs = operands().take(16).filter_map(|word| Some(self.scope.place(word)?.path));
        let inputs = inputs.chain(self.input_file.clone()).collect();
        let text = || Vec::from_iter(operands().chain(input).map(|word| word.text.as_str())).join("\n");
        self.stages.drain(..self.stages.len().saturating_sub(LONGEST_CHAIN));
        self.stages.push(Stage { inputs, expression: expression.unwrap_or_else(|| Expression::unread(text())) });
    }

    /// What the latest programs make of this file, if one of them has read it.
    pub fn filter_of(&mut self, file: &Word) -> Option<How> {
        let path = self.scope.place(file)?.path;
        let reads_it = |stage: &Stage| stage.inputs.contains(&path);
        // Rules start from the file as it is, so those of an earlier program were a dry run.
        let last_rules = self.stages.iter().rposition(|stage| reads_it(stage) && !stage.expression.passes.is_empty());
        let first = last_rules.or_else(|| self.stages.iter().position(reads_it))?;
        let mut expression = Expression::default();
        for stage in self.stages.drain(..).skip(first) {
            expression.then(&stage.expression);
        }
        // The file's own name is no word of what is written.
        expression.unread = expression.unread.map(|text| text.replace(&file.text, ""));
        Some(How::Rewrite(expression))
    }

    /// The same, for `mv SOURCE TARGET` where the command has sent some output to that source.
    pub fn filter_through(&mut self, source: &Word, target: &Word) -> Option<How> {
        let place = self.scope.place(source)?;
        let is_output = self.effects.writes.iter().any(|write| write.place == place && write.how == How::Overwrite);
        if is_output { self.filter_of(target) } else { None }
    }

    pub fn sed(&mut self, program: &Word, arguments: &[Word]) {
        // BSD sed takes its backup suffix as a word of its own, usually an empty one.
        let arguments: Vec<Word> = arguments.iter().filter(|word| !word.text.is_empty()).cloned().collect();
        let options = Options::of(&arguments, "-e --expression -f --file -l -i? -I?");
        let inline = usize::from(!options.has("-e --expression -f --file")).min(options.operands.len());
        let scripts = options.values("-e --expression").chain(&options.operands[..inline]);
        let script = Word::plain(scripts.map(|word| word.text.as_str()).collect::<Vec<_>>().join("\n"));
        let is_extended = options.has("-E -r --regexp-extended");
        let expression = match script.known().and_then(|script| sed::read(script, is_extended)) {
            Some(expression) if !options.has("-f --file -n --quiet -z") => expression,
            Some(_) if !options.has("-f --file") => Expression::unread(script.text),
            _ => {
                self.unknown_program(std::iter::once(program).chain(&arguments));
                Expression::unread(script.text)
            }
        };
        if options.has("-i -I --in-place") {
            self.rewrite(&options.operands[inline..], expression);
        } else {
            self.note_stage(&options.operands[inline..], None, Some(expression));
        }
    }

    pub fn perl(&mut self, arguments: &[Word]) {
        let options = Options::leading(arguments, "-e -E -I -r -i? -M? -m? -F? -C?");
        let program = Vec::from_iter(options.values("-e -E").map(|word| word.text.as_str())).join("\n");
        let unit = match () {
            _ if options.has("-0 -g") => Unit::File,
            _ if options.has("-l") => Unit::Line,
            _ => Unit::LineWithEnding,
        };
        let expression = perl::read(&program, unit, options.has("-p") && options.has("-e -E"));
        let files = options.operands.get(usize::from(!options.has("-e -E"))..).unwrap_or_default();
        if options.has("-i") {
            self.rewrite(files, expression);
        } else {
            self.note_stage(files, None, Some(expression));
        }
    }

    /// Its commands come from a here-document, or through a pipe from the program before it.
    pub fn ed(&mut self, arguments: &[Word], input: Option<&Word>) {
        let piped = || self.stages.last()?.expression.unread.as_ref().map(|text| text.replace("\\n", "\n"));
        let script = input.map(|word| word.text.clone()).or_else(piped).unwrap_or_default();
        self.rewrite(&Options::of(arguments, "-p").operands, sed::read_ed(&script));
    }

    fn rewrite(&mut self, files: &[Word], expression: Expression) {
        const MOST_UNPLACED: usize = 16;
        if self.effects.unplaced.len() < MOST_UNPLACED && files.iter().any(|file| self.scope.place(file).is_none()) {
            self.effects.unplaced.push(expression.clone());
        }
        self.write_all(files, &How::Rewrite(expression));
    }
}
