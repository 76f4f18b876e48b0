int64 stamp_ns
