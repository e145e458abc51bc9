package persistence

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/hashicorp/raft"
	"github.com/klauspost/compress/s2"
)

// A batch is the entries of one append, stored as one value: Badger's cost is mostly per key.
// Each entry is a header, its data and its extensions. They are compressed together with S2, since entries repeat
// each other, and a CRC-32C of the result comes last.
const entryHeaderBytes = 8 + 8 + 1 + 4 + 4 // index, term, type, and the two lengths

var (
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
	errBadBatch   = errors.New("a batch of log entries fails its checksum")
	batchEncoding = binary.BigEndian
)

func entryBytes(entry *raft.Log) int {
	return entryHeaderBytes + len(entry.Data) + len(entry.Extensions)
}

// batchEncoder reuses its buffers, so what it returns lasts until its next call.
type batchEncoder struct{ plain, packed []byte }

func (e *batchEncoder) encode(entries []*raft.Log) []byte {
	out := e.plain[:0]
	for _, entry := range entries {
		out = batchEncoding.AppendUint64(out, entry.Index)
		out = batchEncoding.AppendUint64(out, entry.Term)
		out = append(out, byte(entry.Type))
		out = batchEncoding.AppendUint32(out, uint32(len(entry.Data)))
		out = batchEncoding.AppendUint32(out, uint32(len(entry.Extensions)))
		out = append(append(out, entry.Data...), entry.Extensions...)
	}
	e.plain, e.packed = out, s2.Encode(e.packed[:cap(e.packed)], out)
	return batchEncoding.AppendUint32(e.packed, crc32.Checksum(e.packed, castagnoli))
}

// decodeBatch returns at least one entry.
func decodeBatch(data []byte) ([]*raft.Log, error) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.Checksum(data[:end], castagnoli) != batchEncoding.Uint32(data[end:]) {
		return nil, errBadBatch
	}
	rest, err := s2.Decode(nil, data[:end])
	if err != nil || len(rest) == 0 {
		return nil, errBadBatch
	}
	var entries []*raft.Log
	for len(rest) > 0 {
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
