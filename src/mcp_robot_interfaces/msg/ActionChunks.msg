ActionChunk[] chunks
