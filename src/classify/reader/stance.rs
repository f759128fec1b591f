//! What an answer says of each bucket that it names, by the words around the name.

use super::phrases::{Form, Name, Part};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// Of several that are chosen, the firmest wins.
    Chosen(Firmness),
    Rejected,
    /// It may be chosen or rejected, and the reader cannot tell which.
    Doubted,
    /// The word in its everyday sense.
    Aside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Firmness {
    /// "…though it might become a project"
    Hedged,
    /// "the project it came from is finished"
    InPassing,
    /// "the second", "prjoect"
    Loose,
    /// "Projects"
    Named,
    /// "put it in Projects"
    Told,
}

impl Stance {
    pub fn firmness(self) -> Option<Firmness> {
        if let Self::Chosen(firmness) = self { Some(firmness) } else { None }
    }
}

pub struct Mention {
    pub bucket: usize,
    pub stance: Stance,
}

/// The mentions of buckets, in order, without those that the speaker took back.
pub fn mentions(parts: &[Part]) -> Vec<Mention> {
    let next_name = |from: usize| (from..parts.len()).find_map(|at| Some((at, parts[at].name()?)));
    let (mut found, mut start) = (Vec::<Mention>::new(), 0);
    while let Some((at, name)) = next_name(start) {
        let (names, end) = list(parts, at);
        let next = next_name(end).map(|(at, _)| at);
        let place = Place {
            name,
            before: &parts[start..at],
            after: &parts[end..next.unwrap_or(parts.len())],
            is_first: start == 0,
            is_last: next.is_none(),
        };
        let (mut stance, used) = place.stance();
        if matches!(stance, Stance::Chosen(_))
            && names.iter().any(|other| other.bucket != name.bucket)
        {
            stance = Stance::Doubted;
        }
        place.revise(&mut found, stance);
        found.extend(names.iter().map(|name| Mention { bucket: name.bucket, stance }));
        start = end + used;
    }
    found
}

/// The names of a list such as "Ideas, People or Admin", which share a stance, and where it ends.
fn list(parts: &[Part], start: usize) -> (Vec<Name>, usize) {
    let (mut names, mut listed, mut end, mut is_joined) = (0, Vec::new(), start, true);
    for (at, part) in parts.iter().enumerate().skip(start) {
        match *part {
            Part::Name(name) => {
                listed.push(name);
                if std::mem::take(&mut is_joined) {
                    (names, end) = (listed.len(), at + 1);
                }
            }
            Part::And => is_joined = true,
            Part::Filler | Part::Article | Part::Break => {}
            _ => break,
        }
    }
    listed.truncate(names);
    (listed, end)
}

/// A name, and the parts between it and its neighbouring names.
struct Place<'a> {
    name: Name,
    before: &'a [Part],
    after: &'a [Part],
    is_first: bool,
    is_last: bool,
}

impl Place<'_> {
    /// The stance on this name, and how many of the following parts it used, which then say nothing
    /// of the next name.
    fn stance(&self) -> (Stance, usize) {
        let is_in_a_sentence = content(self.lead()) + content(self.tail()) > 0;
        let stance = match self.governor() {
            // "First I must call the bank."
            None if self.name.form == Form::Position && content(self.tail()) > 0 => Stance::Aside,
            Some(_) if self.name.form == Form::Position && !self.ends_its_phrase() => Stance::Aside,
            Some(Part::Not) => Stance::Rejected,
            Some(Part::Doubt | Part::Than) => Stance::Doubted,
            _ if let Some(used) = self.rejection_afterwards() => return (Stance::Rejected, used),
            governor => match self.firmness(is_in_a_sentence) {
                Some(_) if self.may_be_scorned() => Stance::Doubted,
                Some(_) if governor.is_some() || self.is_in_a_reason() => {
                    Stance::Chosen(Firmness::Hedged)
                }
                Some(firmness) => Stance::Chosen(firmness),
                None if self.is_talked_about() => Stance::Doubted,
                None => Stance::Aside,
            },
        };
        (stance, 0)
    }

    /// What comes before the name in its own clause.
    fn lead(&self) -> &[Part] {
        let opens_one = |part: &Part| {
            part.ends_clause() || matches!(part, Part::Shrug | Part::Neither | Part::Wrong)
        };
        self.before.rsplit(opens_one).next().unwrap_or_default()
    }

    /// What comes after it there.
    fn tail(&self) -> &[Part] {
        self.after.split(|part| part.ends_clause()).next().unwrap_or_default()
    }

    /// The negation, doubt, comparison or hedge that reaches the name.
    fn governor(&self) -> Option<Part> {
        let (mut governor, mut has_object) = (None, false);
        for (at, part) in self.before.iter().enumerate() {
            let rest = &self.before[at + 1..];
            match (*part, governor) {
                // "It can't be anything but admin."
                (Part::Except, Some(Part::Not)) if !has_object => governor = None,
                (Part::Not | Part::Except, _) => (governor, has_object) = (Some(Part::Not), false),
                (Part::Drop, _)
                    if rest.iter().all(|part| {
                        part.is_silent() || matches!(part, Part::Subject | Part::Than)
                    }) =>
                {
                    (governor, has_object) = (Some(Part::Not), false);
                }
                (Part::Doubt | Part::Than | Part::Hedge, None) => {
                    (governor, has_object) = (Some(*part), false)
                }
                (Part::Content | Part::Pair | Part::Dismiss, _) => has_object = true,
                // "It's not work it's admin": the negation had its object, and a new clause begins.
                (Part::Subject, _) if has_object && is_statement(rest) => governor = None,
                // "It's not actually admin", and "it's not, um, admin".
                (Part::Correction, Some(Part::Not)) if !has_object => {}
                (Part::Break, Some(Part::Not | Part::Doubt))
                    if !has_object
                        && rest.iter().all(|part| part.is_silent() || *part == Part::Break) =>
                {
                    governor = Some(Part::Doubt);
                }
                (Part::Shrug | Part::Neither | Part::Wrong, _) => governor = None,
                _ if part.ends_clause() => governor = None,
                _ => {}
            }
        }
        let leads_to_nor = self.previous() == Some(Part::Neither) && self.next() == Some(Part::Not);
        governor.or(leads_to_nor.then_some(Part::Not))
    }

    /// How many parts it takes, if the bucket is rejected as in "admin isn't right" or "Ideas? No."
    fn rejection_afterwards(&self) -> Option<usize> {
        let is_verdict =
            |part: &Part| !part.is_about_nothing() && !matches!(part, Part::Break | Part::Query);
        let at = self.after.iter().position(is_verdict)?;
        let (passed, rest) = (&self.after[..at], &self.after[at + 1..]);
        let own = rest.split(|part| part.ends_clause() && *part != Part::Correction).next()?;
        let reaches_next_name = !self.is_last && !rest.iter().any(|part| part.ends_clause());
        let is_its_subject = self.opens_its_phrase()
            && passed
                .iter()
                .all(|part| part.is_silent() || matches!(part, Part::Verb | Part::Hedge));
        let rejects = match self.after[at] {
            Part::Wrong => true,
            Part::No => {
                !reaches_next_name && content(own) == 0 && !rest.contains(&Part::Correction)
            }
            Part::Not if reaches_next_name => is_its_subject && passed.contains(&Part::Verb),
            Part::Not => {
                is_its_subject
                    || own.iter().all(|part| part.is_about_nothing() || *part == Part::So)
            }
            _ => false,
        };
        rejects.then_some(at + 1)
    }

    /// "No admin" may lack a comma or mean what it says, and "Admin? Are you mad?" is no choice.
    fn may_be_scorned(&self) -> bool {
        let corrects_a_name = !self.is_first && !self.before.contains(&Part::Break);
        let follows_a_no = self.previous() == Some(Part::No)
            && (self.name.was_offered || self.lead().contains(&Part::Subject))
            && !corrects_a_name
            && self.next() != Some(Part::Right);
        let is_echoed = self.is_first && self.before.is_empty() && self.next() == Some(Part::Query);
        follows_a_no || (is_echoed && content(self.after) > 0)
    }

    /// How firmly it is chosen, if it is.
    fn firmness(&self, is_in_a_sentence: bool) -> Option<Firmness> {
        let is_cued = matches!(self.previous(), Some(Part::Into | Part::So));
        let (opens, ends) = (self.opens_its_phrase(), self.ends_its_phrase());
        // The unknown words are adjectives, as in "it's a woodwork project".
        let is_described = || {
            let lead = self.lead().iter().take_while(|part| **part != Part::Content);
            lead.last() == Some(&Part::Article) && content(self.lead()) < 3
        };
        match self.name.form {
            _ if (is_cued && ends) || (opens && self.next() == Some(Part::Right)) => {
                Some(Firmness::Told)
            }
            _ if opens && ends && is_in_a_sentence => Some(Firmness::InPassing),
            Form::Plain if opens && ends => Some(Firmness::Named),
            _ if opens && ends => Some(Firmness::Loose),
            Form::Plain if is_cued && self.next() != Some(Part::Verb) => Some(Firmness::InPassing),
            Form::Plain if ends && is_described() => Some(Firmness::Hedged),
            _ => None,
        }
    }

    fn is_in_a_reason(&self) -> bool {
        !self.is_first
            && self.before.iter().rfind(|part| part.ends_clause()) == Some(&Part::Because)
    }

    /// Whether a few words that are not known are said of the bucket itself: "admin is pants".
    fn is_talked_about(&self) -> bool {
        let is_subject = self.opens_its_phrase() && self.next() == Some(Part::Verb);
        self.name.form == Form::Plain
            && (is_subject || self.ends_its_phrase())
            && content(self.before) + content(self.tail()) < 3
    }

    fn opens_its_phrase(&self) -> bool {
        match self.previous() {
            Some(Part::Content | Part::Dismiss | Part::Drop) => false,
            Some(Part::Verb) => {
                self.lead().rsplit(|part| *part == Part::Subject).next().map(content) == Some(0)
            }
            Some(_) => true,
            // The "stuff" of "band stuff" is no second name.
            None => self.is_first || self.name.form != Form::Loose,
        }
    }

    fn ends_its_phrase(&self) -> bool {
        match self.next() {
            // "…and admin is."
            Some(Part::Verb) => self.tail().iter().all(|part| part.is_about_nothing()),
            next => next != Some(Part::Content),
        }
    }

    fn previous(&self) -> Option<Part> {
        self.before.iter().copied().rfind(|part| !part.is_silent())
    }

    fn next(&self) -> Option<Part> {
        self.after.iter().copied().find(|part| !part.is_silent())
    }

    /// What follows "no wait" replaces what came before, and what follows "but" outweighs it.
    fn revise(&self, earlier: &mut Vec<Mention>, stance: Stance) {
        let has = |part| self.before.contains(&part);
        let overrules = [Part::Correction, Part::No, Part::But, Part::So].into_iter().any(has);
        if overrules && matches!(stance, Stance::Chosen(firmness) if firmness > Firmness::InPassing)
        {
            earlier.retain(|mention| mention.stance == Stance::Rejected);
        }
    }
}

fn content(parts: &[Part]) -> usize {
    parts.iter().filter(|part| **part == Part::Content).count()
}

/// Whether what follows a subject leads straight to the name, as in "it's just admin".
fn is_statement(parts: &[Part]) -> bool {
    parts.iter().all(|part| part.is_silent() || matches!(part, Part::Verb | Part::Into))
}
