//! The questions that are asked about an item, and their answers.

use super::{Exchange, Item, Status};
use crate::{
    clock,
    due::{Due, Said},
    store::new_id,
};

impl Item {
    pub fn ask(&mut self, exchange: Exchange) {
        self.exchanges.push(exchange);
        self.set_status(Status::Pending);
    }

    /// Goes back to the question whose answer failed, and returns its interrupt's id. A remote
    /// agent's answers failed together, so they are all asked for again, from the first.
    pub fn ask_again(&mut self) -> Option<&str> {
        let sent =
            self.delegation.as_mut().map_or(1, |delegation| delegation.answers.drain(..).count());
        let askings = self.exchanges.chunk_by(|one, next| one.interrupt_id == next.interrupt_id);
        if sent > 1
            && let Some([first, ..]) = askings.rev().nth(sent - 1)
        {
            self.exchanges.push(Exchange {
                answer: None,
                answer_message_id: None,
                answered_at: None,
                ..first.clone()
            });
        }
        self.set_status(Status::Pending);
        self.open_question().map(|exchange| &*exchange.interrupt_id)
    }

    /// Keeps `text` as the answer to the open question, if there is one. An answer that failed is
    /// kept too, in an exchange of its own. It may give a due date to an item that has none.
    pub fn note_answer(&mut self, text: &str, message_id: Option<&str>) {
        let Some(mut exchange) =
            self.open_question().filter(|open| open.answer.as_deref() != Some(text)).cloned()
        else {
            return;
        };
        if exchange.answer.replace(text.to_owned()).is_none() {
            self.exchanges.pop();
        }
        exchange.answer_message_id = Some(message_id.map_or_else(new_id, str::to_owned));
        exchange.answered_at = Some(clock::now());
        self.exchanges.push(exchange);
        if let Some(said) = self.said.as_ref().filter(|_| self.due.is_none()) {
            self.suggest_due(Due::find(text, &Said { at: clock::now(), ..said.clone() }));
        }
    }

    /// A question that was asked again after its answer failed counts once.
    pub fn questions_asked(&self) -> usize {
        self.exchanges.chunk_by(|one, next| one.interrupt_id == next.interrupt_id).count()
    }
}
