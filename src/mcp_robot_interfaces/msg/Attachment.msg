# An object in the hand of another group. Only that hand may touch it, and it bears nothing.
SceneObject object
string group
