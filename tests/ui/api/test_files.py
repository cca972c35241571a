from memedesk.jobs.importing import import_paths
from PIL import Image


def test_a_missing_animation_is_not_found(api, tmp_path):
    frames = [Image.new("RGB", (40, 30), color) for color in ("green", "blue")]
    frames[0].save(tmp_path / "animation.gif", save_all=True, append_images=frames[1:])
    import_paths(api.workspace, [tmp_path / "animation.gif"])
    (stored_file,) = api.workspace.directory.glob("images/*/*.gif")
    assert api.first.get(f"/desk/images/{stored_file.name}").content == stored_file.read_bytes()
    stored_file.unlink()
    for route in ("images", "thumbnails"):
        assert api.first.get(f"/desk/{route}/{stored_file.name}").status_code == 404
