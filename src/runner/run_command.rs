//! `run`: a command that holds locks for as long as it runs, and is credited with its changes.

use std::{
    ffi::{OsStr, OsString},
    io,
    process::Command,
    time::Duration,
};

use crate::{
    base::{Error, Result, Time, id, text},
    context::{Call, Operation},
    coord::{EndReason, Lease, LeaseRequest, leases},
    credit::{
        Action, calls,
        calls::{End, OnObjection},
        evidence::{CallKey, CallText},
        sharing::Plans,
    },
    git,
    ops::locks::{
        launches::{Launch, MARK},
        lock,
        lock::{Lock, Locked, ResolvedLocks},
        names::Scope,
        processes::ProcessList,
        sync_host_locks,
    },
    process::{Process, child::Child},
    shell,
    shell::Start,
};

/// How often to look at the clock. A sleep would not count the time that the machine is suspended.
const TICK: Duration = Duration::from_millis(200);
/// How often to see that the locks have not been taken away.
const CHECK: Duration = Duration::from_secs(2);

pub struct Run {
    /// It may name no lock.
    pub lock: Lock,
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

pub enum Ran {
    /// The command was not started.
    Refused(Box<Locked>),
    /// With the exit code that a shell would give.
    NotStarted(Error, u8),
    Exited(u8),
}

/// The locks of a run.
struct Holding {
    resolved: ResolvedLocks,
    locked: Locked,
    /// File reservations that the agent had before, and keeps afterwards.
    borrowed: Vec<Lease>,
    renewed_at: Time,
    checked_at: Time,
    /// The locks are lost, and the user has been told.
    is_lost: bool,
}

impl Run {
    /// `say` shows a line to the user. Once the command has started nothing is an error: its exit
    /// code is the answer.
    pub fn execute(mut self, call: &mut Call, say: &dyn Fn(&str)) -> Result<Ran> {
        let run = call
            .project
            .environment
            .variables
            .text(MARK)
            .map_or_else(id::random, |outer| format!("{outer}/{}", id::random()));
        let mut holding = None;
        if !self.lock.names.is_empty() {
            let held = self.acquire(call, &run, say)?;
            if !held.locked.granted {
                return Ok(Ran::Refused(Box::new(held.locked)));
            }
            holding = Some(held);
        }
        let ran = self.run_child(call, &run, holding.as_mut(), say);
        if holding
            .as_ref()
            .is_some_and(|holding| !holding.is_lost && holding.is_still_held(call).is_ok_and(|is_held| !is_held))
        {
            say("the command ended without its locks: they were released or taken while it ran");
        }
        if let Some(holding) = holding
            && let Err(error) = holding.release(call)
        {
            say(&format!("the locks come free as this process ends: {}", error.message));
        }
        ran
    }

    fn acquire(&mut self, call: &mut Call, run: &str, say: &dyn Fn(&str)) -> Result<Holding> {
        if self.lock.reason.is_empty() {
            // Not the arguments, which every project on the host would see, secrets and all.
            self.lock.reason = format!("running {}", text::shorten(&self.program.to_string_lossy(), 200));
        }
        let mut resolved = ResolvedLocks::of(call, &self.lock, Some(run))?;
        resolved.request.process = Process::current();
        self.lock.resolved = Some(resolved.clone());
        let mut locked = self.lock.run(call)?;
        if !locked.granted && !self.lock.wait.is_zero() {
            let holders = locked.refusal.conflicts.iter().map(ToString::to_string);
            let ahead = Some(locked.refusal.queued_ahead.len()).filter(|count| *count > 0);
            let ahead = ahead.map(|count| format!("{count} ahead in the queue"));
            say(&format!("waiting: {}", text::list(holders.chain(ahead))));
            locked = call.run(&mut self.lock)?;
            if !locked.granted {
                // Nobody will come back for this run's place in the queue.
                self.lock.abandon(call, &locked)?;
                (locked.refusal.queue_position, locked.refusal.wake_token) = (None, None);
            }
        }
        resolved.request.targets = locked.leases.iter().map(|lease| lease.target.clone()).collect();
        let mut borrowed = lock::reservations(&locked.leases);
        borrowed.retain(|lease| locked.new.iter().all(|new| new.id != lease.id));
        let now = call.project.environment.clock.now();
        Ok(Holding { resolved, locked, borrowed, renewed_at: now, checked_at: now, is_lost: false })
    }

    fn run_child(
        &self,
        call: &mut Call,
        run: &str,
        mut holding: Option<&mut Holding>,
        say: &dyn Fn(&str),
    ) -> Result<Ran> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&call.folder).env(MARK, run);
        if !call.agent.is_human() || call.origin.name.is_some() {
            command.env("TAGOUT_AGENT", call.agent.name.as_str());
        }
        let mut launches = holding.as_ref().map_or_else(Vec::new, |holding| holding.prepare(&mut command, run));
        for launch in &launches {
            launch.save(&call.project.host_store()?)?;
        }
        let warn = |what: &str, outcome: Result<()>| {
            if let Err(error) = outcome {
                say(&format!("{what}: {}", error.message));
            }
        };
        let is_credited = call.project.repo().is_ok();
        if is_credited {
            calls::begin_command(
                call,
                &CallKey::of_run(run),
                &self.text(call, holding.as_deref())?,
                Process::current().as_ref(),
                &Plans::new(),
                OnObjection::GoOn,
            )?;
        }
        let ran = match Child::start(&mut command) {
            Err(cause) => Ran::not_started(&self.program, &cause),
            Ok(child) => {
                if let Some((holding, process)) = holding.as_mut().zip(child.process.as_ref()) {
                    warn("the locks would not outlast this process", holding.share_with(call, process));
                }
                for launch in &mut launches {
                    launch.process = child.process.clone();
                    warn(
                        "the command's process was not recorded",
                        call.project.host_store().and_then(|store| launch.save(&store)),
                    );
                }
                loop {
                    if let Some(code) = child.wait(TICK) {
                        break Ran::Exited(code);
                    }
                    if let Some(holding) = &mut holding {
                        warn("the locks were not renewed", holding.renew_if_due(call, say));
                    }
                }
            }
        };
        if is_credited {
            match calls::end_command(call, &CallKey::of_run(run), Vec::new(), End::now()) {
                Ok((notes, _)) => {
                    for note in &notes {
                        say(note);
                    }
                }
                Err(error) => warn("the command's changes were not credited", Err(error)),
            }
        }
        if !launches.is_empty() {
            warn(
                "the run stays on record",
                ProcessList::take(&call.project)
                    .and_then(|processes| processes.forget_finished(&call.project, Some(run))),
            );
        }
        Ok(ran)
    }

    fn text(&self, call: &Call, holding: Option<&Holding>) -> Result<CallText> {
        let words = std::iter::once(&self.program).chain(&self.arguments);
        let command = words.map(|word| text::shell_word(&word.to_string_lossy())).collect::<Vec<_>>().join(" ");
        let home = call.project.environment.variables.path("HOME");
        let effects = shell::read(
            &command,
            Start {
                folder: &call.folder,
                home: home.as_deref(),
                top: Some(&call.project.repo()?.root),
                alias: git::alias,
            },
        );
        let mut text = CallText::of_command(call, &command, &effects)?;
        // Nothing is left to end the window of a process that the command leaves behind.
        text.detaches = false;
        let leases = holding.iter().flat_map(|holding| &holding.locked.leases).filter(|lease| lease.exclusive);
        text.actions.push((
            leases.filter_map(|lease| lease.target.pattern()).cloned().collect(),
            Action::Reservation { contested: Default::default() },
        ));
        Ok(text)
    }
}

impl Ran {
    pub(super) fn not_started(program: &OsStr, cause: &io::Error) -> Ran {
        let code = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        let message = format!("cannot run {}: {cause}", text::quote(&program.to_string_lossy()));
        Ran::NotStarted(
            Error::invalid(message, "Give a program and its arguments. For shell syntax, use sh -c '...'."),
            code,
        )
    }
}

impl Holding {
    /// Tells the command which lock it got, and returns what to record of the resources among them.
    fn prepare(&self, command: &mut Command, run: &str) -> Vec<Launch> {
        let resource = |lease: &Lease| self.resolved.resources.find(&lease.target.lock()?.name);
        let resources: Vec<_> = self.locked.leases.iter().filter_map(resource).collect();
        command.envs(self.locked.locks.first().map(|lock| ("TAGOUT_FENCE", lock.fence.to_string())));
        if let Some(first) = resources.first() {
            command.env("TAGOUT_RESOURCE", &first.name).env_remove("TAGOUT_PORT").env_remove("TAGOUT_PROFILE");
            command.envs(first.port.map(|port| ("TAGOUT_PORT", port.to_string())));
            command.envs(first.profile.as_ref().map(|profile| ("TAGOUT_PROFILE", profile)));
        }
        let launch = |name: &str| Launch {
            resource: name.to_owned(),
            run: run.to_owned(),
            runner: Process::current(),
            process: None,
        };
        resources.iter().map(|resource| launch(&resource.name)).collect()
    }

    /// If this process is killed, the command lives on and must keep its locks.
    fn share_with(&mut self, call: &Call, child: &Process) -> Result<()> {
        let Some(runner) = self.resolved.request.process.clone() else { return Ok(()) };
        let both = runner.clone().with_heir(child);
        self.resolved.scope.store(&call.project)?.write(|tx| leases::pass_to(tx, &runner, &both))?;
        self.resolved.request.process = Some(both);
        Ok(())
    }

    /// A lock that was lost is taken again as soon as it is free: the command is still using it.
    fn renew_if_due(&mut self, call: &mut Call, say: &dyn Fn(&str)) -> Result<()> {
        let now = call.project.environment.clock.now();
        let shortest = self.resolved.request.ttl.min(call.agent.ttl.unwrap_or(Duration::MAX));
        if now.since(self.renewed_at) < shortest / 3 {
            if now.since(self.checked_at) < CHECK {
                return Ok(());
            }
            self.checked_at = now;
            if self.is_still_held(call)? {
                return Ok(());
            }
        }
        self.renewed_at = now;
        let locked = Lock { resolved: Some(self.resolved.clone()), ..Lock::default() }.run(call)?;
        let was_lost = std::mem::replace(&mut self.is_lost, !locked.granted);
        if !locked.granted {
            if !was_lost {
                say(&format!("the command runs on without its locks: {}", text::list(&locked.refusal.conflicts)));
            }
            return Ok(());
        }
        if !locked.new.is_empty() {
            say(&format!(
                "lost {} for a while, and holds it again",
                text::list(locked.new.iter().map(|lease| &lease.target))
            ));
        }
        self.locked = locked;
        Ok(())
    }

    fn is_still_held(&self, call: &Call) -> Result<bool> {
        self.resolved.scope.store(&call.project)?.read(|tx| {
            for lease in &self.locked.leases {
                if leases::find(tx, lease.id)?.is_none() {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    fn release(self, call: &Call) -> Result<()> {
        let (kept, own): (Vec<Lease>, Vec<Lease>) = self
            .locked
            .leases
            .into_iter()
            .partition(|lease| self.borrowed.iter().any(|earlier| earlier.id == lease.id));
        self.resolved.scope.release(call, &own, |tx, me| {
            if !kept.is_empty() {
                // They must not end with this process.
                let targets = kept.iter().map(|lease| lease.target.clone()).collect();
                tx.acquire(
                    me,
                    &LeaseRequest { targets, process: call.process.clone(), ..self.resolved.request.clone() },
                    None,
                )?;
            }
            tx.end(&own, &EndReason::Released)
        })?;
        if self.resolved.scope == Scope::Host { sync_host_locks(call) } else { Ok(()) }
    }
}
