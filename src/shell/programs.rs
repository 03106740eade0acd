//! What common programs do with their arguments. One that is not listed is opaque.

use super::{
    Expression, How, Spares, Sweep, options::Options, patch, patch::Step, reader::Reader, reading::Destination,
    words::Word,
};

/// No argument makes these write a file or run another program.
const READERS: &str = ": [ basename cat cksum cmp column comm cut date df diff dirname du echo egrep exit expr false \
    fgrep fold grep head hexdump hostname id jq ls md5sum mkdir nl nproc od paste pgrep printenv printf ps pwd readlink \
    realpath rev seq set sha1sum sha256sum shasum sleep stat strings tac tail test tr true type uname wait wc which whoami";

/// A loop can repeat a long script.
const LONGEST_CODE: usize = 2 << 20;

impl Reader {
    /// `input` is a here-document or here-string.
    pub fn program(&mut self, words: &[Word], input: Option<&Word>) {
        self.descend(|reader| {
            if let Some((name, arguments)) = words.split_first() {
                reader.dispatch(name, arguments, input);
            }
        });
    }

    fn dispatch(&mut self, program: &Word, arguments: &[Word], input: Option<&Word>) {
        let all_words = || std::iter::once(program).chain(arguments);
        // Other paths stay whole, because a project's own script may have the name of a known program.
        let name = match program.text.rsplit_once('/') {
            Some((folder, name)) if folder.ends_with("/bin") && folder.starts_with('/') || name == "tagout" => name,
            _ => &program.text,
        };
        // It is out of the scope while it runs, so one that calls itself is read once.
        if let Some(body) = self.scope.functions.remove(name) {
            let outer = self.scope.positional.replace(arguments.to_vec());
            self.script(&body);
            self.scope.positional = outer;
            self.scope.functions.insert(name.to_owned(), body);
            return;
        }
        self.note_reads(name, arguments);
        let options = |valued| Options::of(arguments, valued);
        let any = |is_it: &dyn Fn(&str) -> bool| arguments.iter().any(|word| word.known().is_none_or(is_it));
        if !matches!(name, "sed" | "gsed" | "perl" | "ed" | "cp" | "mv" | "sponge" | "git" | "rm") {
            let passes_on = name == "cat" && input.is_none() && arguments.len() <= 1;
            self.note_stage(arguments, input, passes_on.then(Expression::default));
        }
        match name {
            _ if READERS.split_whitespace().any(|reader| reader == name) => {}
            "shift" => self.scope.positional = None,
            "git" => self.git(arguments),
            "tagout" => self.tagout(arguments),
            "cd" | "pushd" | "popd" => self.change_folder(name, options("").operands.first()),
            "read" => {
                for name in &options("").operands {
                    self.scope.variables.remove(&name.text);
                }
            }
            "sh" | "bash" | "dash" | "zsh" | "ksh" => self.shell(program, arguments, input),
            "eval" => self.script(&arguments.iter().map(Word::as_script).collect::<Vec<_>>().join(" ")),
            "command" if Options::leading(arguments, "").has("-v -V") => {}
            "command" | "builtin" | "exec" | "nohup" | "time" | "nice" | "stdbuf" | "noglob" | "nocorrect" => {
                self.program(&Options::leading(arguments, "-n -a -f").operands, input);
            }
            "caffeinate" => self.program(&Options::leading(arguments, "-t -w").operands, input),
            "timeout" => {
                let options = Options::leading(arguments, "-s --signal -k --kill-after");
                self.program(options.operands.get(1..).unwrap_or_default(), input);
            }
            "env" | "sudo" => self.in_subshell(|reader| {
                let options = Options::leading(arguments, "-u --unset --user -g -C --chdir");
                for folder in options.values("-C --chdir") {
                    reader.scope.enter(folder);
                }
                let assignments = options.operands.iter().take_while(|word| word.text.contains('=')).count();
                if options.has("-S --split-string") {
                    reader.opaque();
                }
                reader.variables.extend(options.operands[..assignments].iter().map(|word| word.text.clone()));
                reader.program(&options.operands[assignments..], input);
            }),
            "xargs" => {
                let options = Options::leading(arguments, "-I -n -P -L -d -s -E -a");
                let marker = options.values("-I").next().map_or("{}", |marker| &marker.text);
                self.with_unknown_arguments(&options.operands, marker);
            }
            "find" => self.find(arguments),
            "rm" | "unlink" | "rmdir" => {
                let spares = if options("").has("-r -R --recursive") { Spares::Nothing } else { Spares::Folders };
                self.sparing(spares, |reader| reader.write_all(&options("").operands, &How::Remove));
            }
            "touch" => self.write_all(&options("-d --date -t -r --reference").operands, &How::Touch),
            "truncate" => self.write_all(&options("-s --size -r --reference").operands, &How::Overwrite),
            "chmod" => {
                let is_mode = |word: &&Word| word.text.starts_with('-') && !word.text.contains(['R', 'v', 'f', 'c']);
                let modes = usize::from(!arguments.iter().any(|word| is_mode(&word)));
                self.write_all(options("").operands.iter().skip(modes), &How::Touch);
            }
            "tee" => {
                let options = options("");
                let how = match input.and_then(Word::known) {
                    Some(text) if !options.has("-a --append") => How::Fill(text.into()),
                    text if options.has("-a --append") => How::Append(text.map(Into::into)),
                    _ => How::Overwrite,
                };
                self.write_all(&options.operands, &how);
            }
            "sponge" => {
                for file in &options("").operands {
                    let how = if options("").has("-a") { Some(How::Append(None)) } else { self.filter_of(file) };
                    self.write(file, how.unwrap_or(How::Overwrite));
                }
            }
            "dd" => {
                let outputs = arguments.iter().filter_map(|word| word.text.strip_prefix("of=").map(Word::plain));
                self.write_all(&outputs.collect::<Vec<_>>(), &How::Overwrite);
            }
            "cp" | "mv" | "ln" => {
                let options = options("-t --target-directory -S --suffix");
                let is_careful = options.has("-n --no-clobber") || self.destination == Destination::Partly;
                let spares = if is_careful { Spares::WhatExists } else { Spares::Nothing };
                self.sparing(spares, |reader| reader.copy(&options, name == "mv"));
            }
            "install" => self.copy(&options("-t --target-directory -S --suffix -m --mode -o -g"), false),
            "sed" | "gsed" => self.sed(program, arguments),
            "perl" | "ruby" => {
                self.perl(arguments);
                self.unknown_program(all_words());
            }
            "ed" => {
                self.ed(arguments, input);
                self.unknown_program(all_words());
            }
            "sort" => self.write_all(options("-o --output -k -t -S -T").values("-o --output"), &How::Overwrite),
            "uniq" => self.write_all(options("-f -s -w").operands.get(1), &How::Overwrite),
            "curl" | "wget" => {
                let names = if name == "curl" { "-o --output" } else { "-O --output-document" };
                self.write_all(options(names).values(names).filter(|word| word.text != "-"), &How::Overwrite);
                self.unknown_program(all_words());
            }
            "apply_patch" | "applypatch" => self.apply_patch(arguments.first().or(input)),
            "rg" if !any(&|text| text.starts_with("--pre")) => {}
            "tree" | "file" if !options("").has("-o -C") => {}
            "awk" if !any(&|text| text.contains(['>', '|', '@']) || text.contains("system")) => {
                if options("-F -v").has("-f --file -i --include -E") {
                    self.opaque();
                }
            }
            _ => {
                let inline =
                    arguments.windows(2).filter(|pair| ["-c", "-e", "--eval", "eval"].contains(&&pair[0].text[..]));
                for code in inline.map(|pair| &pair[1]).chain(input) {
                    if self.effects.code.len() < LONGEST_CODE {
                        self.effects.code += &format!("{}\n", code.text);
                    }
                }
                self.unknown_program(all_words())
            }
        }
    }

    fn change_folder(&mut self, name: &str, to: Option<&Word>) {
        if name == "popd" {
            self.scope.folder = self.earlier_folders.pop().flatten();
            return;
        }
        let from = self.scope.folder.clone();
        match to {
            Some(word) if word.text == "-" => self.scope.enter(&self.scope.variable("OLDPWD")),
            Some(word) => self.scope.enter(word),
            None => self.scope.enter(&self.scope.variable("HOME")),
        }
        self.scope.variables.insert("OLDPWD".to_owned(), super::words::path_word(from.as_deref()));
        if name == "pushd" {
            self.earlier_folders.push(from);
        }
    }

    fn shell(&mut self, program: &Word, arguments: &[Word], input: Option<&Word>) {
        let options = Options::leading(arguments, "-o -O");
        let script = if options.has("-c") {
            options.operands.first()
        } else if options.operands.is_empty() {
            input
        } else {
            None
        };
        match script {
            Some(script) => self.in_subshell(|reader| {
                reader.scope.positional = options.operands.get(2..).map(<[Word]>::to_vec);
                reader.script(&script.as_script())
            }),
            None => self.unknown_program(std::iter::once(program).chain(arguments)),
        }
    }

    /// tagout records what it writes itself. What `tagout run` runs is checked like any command.
    fn tagout(&mut self, arguments: &[Word]) {
        self.effects.reaches_tagout = true;
        let options = Options::of(arguments, "-C --agent --lock");
        if options.operands.first().is_some_and(|word| word.text == "run") {
            self.in_subshell(|reader| {
                for folder in options.values("-C") {
                    reader.scope.enter(folder);
                }
                reader.program(&options.operands[options.before_dashes.unwrap_or(1).max(1)..], None);
            });
        }
    }

    fn with_unknown_arguments(&mut self, words: &[Word], marker: &str) {
        let unknown = Word::unknown();
        let filled = words.iter().map(|word| Word { text: word.text.replace(marker, &unknown.text), ..word.clone() });
        if !words.is_empty() {
            self.program(&filled.chain([unknown.clone()]).collect::<Vec<_>>(), None);
        }
    }

    fn find(&mut self, arguments: &[Word]) {
        if arguments.iter().any(|word| matches!(word.text.as_str(), "-delete" | "rm")) {
            let starts = arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!']));
            let starts = starts.filter_map(|word| self.scope.place(word));
            let names = arguments.windows(2).filter(|pair| matches!(pair[0].text.as_str(), "-name" | "-iname"));
            let names = Vec::from_iter(names.map(|pair| pair[1].text.clone()));
            let spares_git = arguments
                .iter()
                .any(|word| word.text.contains(".git") || matches!(&word.text[..], "-maxdepth" | "-prune" | "-path"));
            self.effects.sweeps.extend(starts.map(|place| Sweep::Find {
                start: place.path,
                names: names.clone(),
                spares_git,
            }));
        }
        let mut rest = arguments.iter();
        while let Some(word) = rest.next() {
            match word.text.as_str() {
                "-exec" | "-ok" => {
                    let command = rest.by_ref().take_while(|word| !matches!(word.text.as_str(), ";" | "+"));
                    self.with_unknown_arguments(&command.cloned().collect::<Vec<_>>(), "{}");
                }
                "-delete" | "-execdir" | "-okdir" | "-fls" | "-fprint" | "-fprint0" | "-fprintf" => self.opaque(),
                _ => {}
            }
        }
    }

    pub fn copy(&mut self, options: &Options, removes: bool) {
        let (target, sources) = match (options.values("-t --target-directory").next(), &options.operands[..]) {
            (Some(target), sources) | (None, [sources @ .., target]) if !sources.is_empty() => (target, sources),
            _ => return self.opaque(),
        };
        for source in sources {
            if let Some(how) = self.filter_through(source, target) {
                self.write(target, how);
            } else if options.has("-T --no-target-directory") {
                self.write(target, How::Overwrite);
            } else {
                self.write(target, How::Receive(self.scope.place(source)));
            }
            if removes {
                self.write(source, How::Remove);
            }
        }
    }

    fn apply_patch(&mut self, text: Option<&Word>) {
        let Some(text) = text else { return self.opaque() };
        for file in patch::read(&text.text) {
            let how = match file.step {
                Step::Add(content) if text.known().is_some() => How::Fill(content),
                Step::Update(hunks) if text.known().is_some() => How::Patch(hunks),
                Step::Delete => How::Remove,
                Step::Add(_) => How::Overwrite,
                Step::Update(_) | Step::Move => How::Patch(Vec::new()),
            };
            self.write(&Word::plain(file.path), how);
        }
    }
}
