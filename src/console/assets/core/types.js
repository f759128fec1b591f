// The shapes that the gateway's API sends, as far as the console reads them.

/**
 * @typedef {{type: string, [field: string]: any}} AgentEvent
 * @typedef {{id: string, type?: string, function: {name: string, arguments: string}}} ToolCall
 * @typedef {{[keyword: string]: any}} Schema
 * @typedef {{name: string, description: string, available?: boolean}} Agent
 * @typedef {{name: string, description: string}} Bucket
 * @typedef {{model?: string, inputTokens?: number, outputTokens?: number, totalTokens?: number}} Usage
 * @typedef {{code: string, message: string}} Failure
 * @typedef {{date: string, datetime: string | null, string: string | null}} Due
 * @typedef {{id: string, title: string, status: string, error?: string, subtasks?: Task[]}} Task
 * @typedef {{id: string, type: string, path: string, title: string | null}} Artifact
 */

/**
 * @template T
 * @typedef {{items: T[], nextCursor: string | null}} Page
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} role
 * @property {any} [content]
 * @property {string} [name]
 * @property {ToolCall[]} [toolCalls]
 * @property {string} [toolCallId]
 * @property {string} [activityType]
 */

/**
 * @typedef {object} Interrupt
 * @property {string} id
 * @property {string} [message]
 * @property {Schema} [responseSchema]
 * @property {string} [toolCallId]
 * @property {any} [metadata]
 */

/**
 * @typedef {object} Question
 * @property {string} questionId
 * @property {string} status
 * @property {string} agent
 * @property {string} threadId
 * @property {string | null} inboxItemId
 * @property {string} createdAt
 * @property {Interrupt} interrupt
 * @property {string} answerUrl
 * @property {{payload: unknown} | null} answer
 * @property {{payload: unknown, error: Failure} | null} previous
 */

/**
 * @typedef {object} ThreadSummary
 * @property {string | null} name
 * @property {{id: string, status: string, error: Failure | null} | null} lastRun
 */

/**
 * @typedef {{runId: string, status: string, error: Failure | null, afterMessageId: string | null}} Ending
 * @typedef {{messageId: string, interrupt: Interrupt, payload: unknown}} GivenAnswer
 * @typedef {{messageIds: string[], items: Item[]}} Capture
 */

/**
 * @typedef {object} Item
 * @property {string} id
 * @property {string} rawText
 * @property {string | null} title
 * @property {string} status
 * @property {string} createdAt
 * @property {string} updatedAt
 * @property {string | null} clarificationText
 * @property {string | null} delegatedTo
 * @property {string | null} originalText
 * @property {string | null} completedAt
 * @property {string | null} transcriptionError
 * @property {Due | null} due
 * @property {{id: string, index: number} | null} split
 * @property {{seconds: number} | null} audio
 * @property {{seconds: number}[]} spokenAnswers
 * @property {string} capturedAt
 * @property {string} threadId
 * @property {string} etag
 * @property {{interruptId: string, question: string, answer: string | null}[]} clarifications
 * @property {{bucket: string, confidence: number, allScores: Record<string, number>,
 *   classifiedBy: string, agentChain: string[]} | null} classificationMeta
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} agent
 * @property {string} threadId
 * @property {string} status
 * @property {number} attempt
 * @property {string} createdAt
 * @property {string | null} finishedAt
 * @property {Usage[]} usage
 * @property {string | null} title
 * @property {{interrupts?: Interrupt[]} | null} outcome
 * @property {Failure | null} error
 * @property {Record<string, number>} repairs
 */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} agent
 * @property {string} status
 * @property {string | null} topic
 * @property {string | null} inbox_item_id
 * @property {string} updated_at
 * @property {Handoff | null} handoff
 */

/**
 * @typedef {object} Handoff
 * @property {string} workflow_id
 * @property {string | null} agent
 * @property {string | null} thread_id
 * @property {string | null} artifact_path
 * @property {string | null} status
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Profile
 * @property {string | null} timeZone
 * @property {string} defaultTimeZone
 * @property {string | null} ntfyTopic
 * @property {string | null} ntfyUrl
 * @property {string | null} digestAt
 */

export {};
