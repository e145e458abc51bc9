package persistence

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// A batch is the entries of one append, stored as one value: Badger's cost is mostly per key.
// Each entry is a header, its data and its extensions. A CRC-32C of them all comes last.
const entryHeaderBytes = 8 + 8 + 1 + 4 + 4 // index, term, type, and the two lengths

var (
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
	errBadBatch   = errors.New("a batch of log entries fails its checksum")
	batchEncoding = binary.BigEndian
)

func entryBytes(entry *raft.Log) int {
	return entryHeaderBytes + len(entry.Data) + len(entry.Extensions)
}

func encodeBatch(entries []*raft.Log) []byte {
	size := crc32.Size
	for _, entry := range entries {
		size += entryBytes(entry)
	}
	out := make([]byte, 0, size)
	for _, entry := range entries {
		out = batchEncoding.AppendUint64(out, entry.Index)
		out = batchEncoding.AppendUint64(out, entry.Term)
		out = append(out, byte(entry.Type))
		out = batchEncoding.AppendUint32(out, uint32(len(entry.Data)))
		out = batchEncoding.AppendUint32(out, uint32(len(entry.Extensions)))
		out = append(append(out, entry.Data...), entry.Extensions...)
	}
	return batchEncoding.AppendUint32(out, crc32.Checksum(out, castagnoli))
}

// decodeBatch returns at least one entry. The entries share data's memory.
func decodeBatch(data []byte) ([]*raft.Log, error) {
	end := len(data) - crc32.Size
	if end < entryHeaderBytes || crc32.Checksum(data[:end], castagnoli) != batchEncoding.Uint32(data[end:]) {
		return nil, errBadBatch
	}
	var entries []*raft.Log
	for rest := data[:end]; len(rest) > 0; {
		if len(rest) < entryHeaderBytes {
			return nil, errBadBatch
		}
		dataEnd := entryHeaderBytes + uint64(batchEncoding.Uint32(rest[17:]))
		entryEnd := dataEnd + uint64(batchEncoding.Uint32(rest[21:]))
		if entryEnd > uint64(len(rest)) {
			return nil, errBadBatch
		}
		entries = append(entries, &raft.Log{
			Index: batchEncoding.Uint64(rest), Term: batchEncoding.Uint64(rest[8:]), Type: raft.LogType(rest[16]),
			Data: rest[entryHeaderBytes:dataEnd:dataEnd], Extensions: rest[dataEnd:entryEnd:entryEnd],
		})
		rest = rest[entryEnd:]
	}
	return entries, nil
}
