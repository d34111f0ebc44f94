// What is used of the AI SDK, which is not imported.
import type { ChatAnswer } from '../http/chat/messages.js';
import type { PageMessage } from './page-messages.js';

export interface SdkChat {
  messages: PageMessage[];
  sendMessage(message: { text: string }): Promise<void>;
  addToolApprovalResponse(answer: ChatAnswer): void | PromiseLike<void>;
  regenerate(): Promise<void>;
  resumeStream(): Promise<void>;
  clearError(): void;
  readonly error: Error | undefined;
}

export interface Sending {
  messages: PageMessage[];
  trigger: string;
  messageId: string | undefined;
  abortSignal: AbortSignal | undefined;
}

/** What the AI SDK's `Chat` must be made with. */
export interface SdkInit {
  id: string;
  transport: {
    resumeStreamIsReplay: true;
    sendMessages(options: Sending): Promise<ReadableStream<never>>;
    reconnectToStream(options: { chatId: string; abortSignal?: AbortSignal }): Promise<ReadableStream<never> | null>;
  };
  onFinish(finished: { message: PageMessage }): void;
}
