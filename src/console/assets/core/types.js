// The shapes that the gateway's API sends, as far as the console reads them.

/**
 * @typedef {{type: string, [field: string]: any}} AgentEvent
 * @typedef {{id: string, type?: string, function: {name: string, arguments: string}}} ToolCall
 * @typedef {{[keyword: string]: any}} Schema
 * @typedef {{name: string, description: string, available?: boolean}} Agent
 * @typedef {{name: string, description: string}} Bucket
 * @typedef {{model?: string, inputTokens?: number, outputTokens?: number, totalTokens?: number}} Usage
 * @typedef {{id: string, title: string, status: string, subtasks?: Task[]}} Task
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
 * @typedef {object} PendingQuestion
 * @property {string} agent
 * @property {string} threadId
 * @property {string | null} inboxItemId
 * @property {Interrupt} interrupt
 * @property {string} answerUrl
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
 * @property {{code: string, message: string} | null} error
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
 */

export {};
