package system

// StorageSize is how many bytes a world's services may store, unless the user asks for another size.
// Three members of MongoDB, which set aside the most of the systems tried, take under half of it.
const StorageSize = 2 << 30
