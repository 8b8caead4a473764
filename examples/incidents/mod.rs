//! An incident desk on which reading, proposing and applying are separate steps with separate rights.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use agent_core::{Catalog, Shared, ToolContext, ToolError, tool, tools};
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// Who is signed in. The host supplies it, and nothing that a model says can change it.
pub struct Caller {
    pub tenant: &'static str,
    pub may_apply: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Record {
    pub summary: String,
    pub notes: Vec<String>,
    /// Written by the carrier, and of any length.
    pub carrier_note: String,
}

pub struct Incident {
    tenant: &'static str,
    pub revision: u32,
    pub record: Record,
}

#[derive(Serialize, JsonSchema)]
pub struct Envelope {
    outcome: &'static str,
    incident_id: String,
    revision: u32,
    observed_at: String,
    record: Record,
    source_ref: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Proposal {
    proposal_id: String,
    incident_id: String,
    text: String,
    expected_revision: u32,
    request_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Receipt {
    /// `applied`, or `already_completed` for a repeated request.
    outcome: &'static str,
    incident_id: String,
    revision: u32,
}

#[derive(Default)]
pub struct Desk {
    pub incidents: HashMap<String, Incident>,
    proposals: HashMap<String, Proposal>,
    /// The revision that each completed request made.
    completed: HashMap<String, u32>,
    /// The backend fails this many more reads.
    pub outages: AtomicU32,
}

#[tool]
impl Desk {
    /// Read an incident.
    #[tool(read_only, max_result = "2KiB")]
    fn read_incident(
        &self,
        #[context] caller: &Caller,
        /// The id of the incident, such as INC-104.
        #[arg(pattern = "^INC-[0-9]+$")]
        incident_id: String,
    ) -> Result<Envelope, ToolError> {
        if self.outages.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok()
        {
            return Err(ToolError::not_available("The incident store is not answering."));
        }
        let Incident { revision, record, .. } = self.find(caller, &incident_id)?;
        Ok(Envelope {
            outcome: "found",
            source_ref: format!("desk://incidents/{incident_id}@{revision}"),
            incident_id,
            revision: *revision,
            observed_at: format!("{:.0}", jiff::Timestamp::now()),
            record: record.clone(),
        })
    }

    /// Propose a note for an incident. Nothing changes until the proposal is applied.
    #[tool(idempotent)]
    fn propose_note(
        &mut self,
        ctx: &ToolContext,
        #[context] caller: &Caller,
        /// The id of the incident, such as INC-104.
        #[arg(pattern = "^INC-[0-9]+$")]
        incident_id: String,
        /// The text of the note.
        #[arg(length(min = 1, max = 500))]
        text: String,
    ) -> Result<Proposal, ToolError> {
        let expected_revision = self.find(caller, &incident_id)?.revision;
        let request_id = ctx.idempotency_key();
        let hash = Sha256::digest(format!("{incident_id}\n{expected_revision}\n{request_id}\n{text}"));
        let proposal_id: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let proposal = Proposal {
            proposal_id: format!("P-{proposal_id}"),
            incident_id,
            text,
            expected_revision,
            request_id,
        };
        self.proposals.insert(proposal.proposal_id.clone(), proposal.clone());
        Ok(proposal)
    }

    /// Apply a note that was proposed earlier.
    #[tool(idempotent)]
    fn apply_note(
        &mut self,
        #[context] caller: &Caller,
        /// The id that propose_note returned.
        proposal_id: &str,
    ) -> Result<Receipt, ToolError> {
        if !caller.may_apply {
            return Err(ToolError::forbidden("Only a responder may apply a note."));
        }
        let unknown = || ToolError::not_found("No such proposal.");
        let Proposal { incident_id, text, expected_revision, request_id, .. } =
            self.proposals.get(proposal_id).cloned().ok_or_else(unknown)?;
        self.find(caller, &incident_id).map_err(|error| unknown().with_source(error))?;
        if let Some(&revision) = self.completed.get(&request_id) {
            return Ok(Receipt { outcome: "already_completed", incident_id, revision });
        }
        let incident = self.incidents.get_mut(&incident_id).ok_or_else(unknown)?;
        if incident.revision != expected_revision {
            return Err(ToolError::conflict(
                "The incident has changed since the proposal. Read it, and propose again.",
            ));
        }
        incident.record.notes.push(text);
        incident.revision += 1;
        self.completed.insert(request_id, incident.revision);
        Ok(Receipt { outcome: "applied", incident_id, revision: incident.revision })
    }

    /// Another tenant's incident looks like one that does not exist. Only the host's log knows better.
    fn find(&self, caller: &Caller, id: &str) -> Result<&Incident, ToolError> {
        let unknown = || ToolError::not_found("No such incident.");
        match self.incidents.get(id).ok_or_else(unknown)? {
            incident if incident.tenant == caller.tenant => Ok(incident),
            incident => Err(unknown().with_source(format!("{id} belongs to the tenant {}", incident.tenant))),
        }
    }

    pub fn with_sample_data() -> Shared<Self> {
        let incident = |id: &str, tenant, summary: &str, carrier_note| {
            let record = Record { summary: summary.into(), notes: Vec::new(), carrier_note };
            (id.to_owned(), Incident { tenant, revision: 7, record })
        };
        let incidents = [
            incident("INC-104", "north", "A pallet was damaged at dock 3.", "The driver took photos.".into()),
            incident("INC-105", "north", "A container is late.", "scan ok. ".repeat(600_000)),
            incident("INC-200", "south", "A seal was broken.", String::new()),
        ];
        Shared::new(Self { incidents: incidents.into(), ..Self::default() })
    }
}

/// Listing a tool that writes in the first catalog would be a compile error.
pub fn catalog(desk: Shared<Desk>, is_read_only: bool) -> Catalog {
    if is_read_only { tools![read_only; Desk::{read_incident} = desk] } else { tools![Desk = desk] }
}
